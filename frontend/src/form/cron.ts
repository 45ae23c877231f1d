// The cron expressions that the builder can draw. Any other is edited as text.

export const rhythms = ["minutes", "hourly", "daily", "weekly", "monthly", "month_end"] as const;

export interface Recipe {
  rhythm: (typeof rhythms)[number];
  every: number;
  minute: number;
  hour: number;
  day: number;
  /** Sunday is 0. */
  weekdays: number[];
}

export const usual: Recipe = { rhythm: "daily", every: 15, minute: 0, hour: 2, day: 1, weekdays: [1, 2, 3, 4, 5] };

const patterns: Record<Recipe["rhythm"], RegExp> = {
  minutes: /^\*\/(?<every>\d+) \* \* \* \*$/,
  hourly: /^(?<minute>\d+) \* \* \* \*$/,
  daily: /^(?<minute>\d+) (?<hour>\d+) \* \* \*$/,
  weekly: /^(?<minute>\d+) (?<hour>\d+) \* \* (?<weekdays>[0-7](-[0-7])?(,[0-7](-[0-7])?)*)$/,
  monthly: /^(?<minute>\d+) (?<hour>\d+) (?<day>\d+) \* \*$/,
  month_end: /^0 (?<minute>\d+) (?<hour>\d+) L \* \?$/,
};

function weekdaysOf(list: string) {
  const days = list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, i) => (first + i) % 7);
  });
  return [...new Set(days)];
}

export function readCron(cron: string): Recipe | undefined {
  for (const rhythm of rhythms) {
    const groups = patterns[rhythm].exec(cron.trim())?.groups;
    if (!groups) continue;
    const { weekdays, ...numbers } = groups;
    return {
      ...usual,
      ...Object.fromEntries(Object.entries(numbers).map(([key, text]) => [key, Number(text)])),
      rhythm,
      weekdays: weekdays ? weekdaysOf(weekdays) : usual.weekdays,
    };
  }
}

export const writeCron = ({ rhythm, every, minute, hour, day, weekdays }: Recipe) =>
  ({
    minutes: `*/${every} * * * *`,
    hourly: `${minute} * * * *`,
    daily: `${minute} ${hour} * * *`,
    weekly: `${minute} ${hour} * * ${weekdays.toSorted().join()}`,
    monthly: `${minute} ${hour} ${day} * *`,
    month_end: `0 ${minute} ${hour} L * ?`,
  })[rhythm];
