import { t, type Text } from "../i18n";
import { Field, Input, Select } from "../ui/forms";
import { readCron, rhythms, usual, writeCron, type Recipe } from "./cron";
import { Typed } from "./Typed";
import { Weekdays } from "./Weekdays";

const names: Record<Recipe["rhythm"], Text> = {
  minutes: "Every few minutes",
  hourly: "Hourly",
  daily: "Daily",
  weekly: "Weekly",
  monthly: "Monthly",
  month_end: "On the month's last day",
};

const twoDigits = (n: number) => String(n).padStart(2, "0");
const range = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

/** CronBuilder keeps a cron expression and its plain controls in step. */
export function CronBuilder({ cron, set }: { cron: string; set: (cron: string) => void }) {
  const recipe = readCron(cron);
  const change = (part: Partial<Recipe>) => set(writeCron({ ...(recipe ?? usual), ...part }));
  const number = (label: Text, key: "every" | "minute" | "day", options: number[]) =>
    recipe && (
      <Select
        label={t(label)}
        options={[...new Set([...options, recipe[key]])].map(String)}
        value={recipe[key]}
        onChange={(e) => change({ [key]: Number(e.target.value) })}
      />
    );
  return (
    <>
      <div className="pairs">
        <Field label={t("Repeats")}>
          <select value={recipe?.rhythm ?? ""} onChange={(e) => change({ rhythm: e.target.value as Recipe["rhythm"] })}>
            {!recipe && <option value="">{t("As the expression says")}</option>}
            {rhythms.map((rhythm) => (
              <option key={rhythm} value={rhythm}>
                {t(names[rhythm])}
              </option>
            ))}
          </select>
        </Field>
        {recipe?.rhythm === "minutes"
          ? number("Minutes apart", "every", [1, 2, 5, 10, 15, 20, 30])
          : recipe?.rhythm === "hourly"
            ? number("At minute", "minute", range(0, 59))
            : recipe && (
                <Input
                  label={t("Time")}
                  type="time"
                  value={`${twoDigits(recipe.hour)}:${twoDigits(recipe.minute)}`}
                  onChange={({ target: { value } }) =>
                    value && change({ hour: Number(value.slice(0, 2)), minute: Number(value.slice(3, 5)) })
                  }
                />
              )}
        {recipe?.rhythm === "monthly" && number("Day of the month", "day", range(1, 31))}
      </div>
      {recipe?.rhythm === "weekly" && (
        <Weekdays chosen={recipe.weekdays} choose={(weekdays) => weekdays.length > 0 && change({ weekdays })} />
      )}
      <Typed label="cron" control="line" value={cron} commit={set} />
    </>
  );
}
