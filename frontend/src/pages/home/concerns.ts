import type { Run, Schema } from "../../api/client";
import type { Text } from "../../i18n";
import { isTrial } from "../runs/columns";

export interface Concern {
  kind: Text;
  tone: string;
  project: string;
  pipeline: string;
  run?: string;
  task?: string;
  date?: string;
  reason?: string;
  since: string | null;
}

const hour = 3_600_000;
const age = (instant: string) => Date.now() - Date.parse(instant);
const about = (r: Run) => ({ project: r.project, pipeline: r.pipeline, run: r.id, date: r.date });

/** A failure stops mattering once its tick has been run again. Runs come newest first. */
function failures(recent: Run[]): Concern[] {
  const ticks = Map.groupBy(
    recent.filter((r) => !isTrial(r)),
    (r) => `${r.project}/${r.pipeline}/${r.time}`,
  );
  return [...ticks.values()].flatMap(([r]) =>
    r?.state === "failed" && age(r.ended_at ?? r.created_at) < 7 * 24 * hour
      ? [{ ...about(r), kind: "Failed", tone: "bad", reason: r.error, since: r.ended_at }]
      : [],
  );
}

function waits(run: Run): Concern[] {
  const since = run.started_at ?? run.created_at;
  const tasks = run.tasks ?? [];
  const found = tasks.flatMap((task): Concern[] => {
    const wait = {
      ...about(run),
      task: task.name,
      reason: `${task.name}: ${task.waiting_for}`,
      since: task.started_at ?? since,
    };
    if (task.held) return [{ ...wait, kind: "Breakpoint", tone: "warn", reason: task.name }];
    if (task.state !== "waiting" || (run.state === "paused" && task.type !== "approval")) return [];
    if (task.type === "approval") return [{ ...wait, kind: "Approval", tone: "busy" }];
    return age(wait.since) > hour / 2 ? [{ ...wait, kind: "Long wait", tone: "warn" }] : [];
  });
  if (found.length > 0) return found;
  if (run.state === "paused") return [{ ...about(run), kind: "Paused", tone: "warn", since }];
  return run.state === "queued" && age(since) > hour / 2
    ? [{ ...about(run), kind: "Long wait", tone: "warn", reason: run.waiting_for, since }]
    : [];
}

function deadlines(alerts: Schema["Alert"][]): Concern[] {
  // An alert is listed once for each channel.
  const messages = new Map(alerts.map(({ message: m }) => [`${m.run}/${m.title}`, m]));
  return [...messages.values()]
    .filter((m) => m.event === "deadline" && age(m.at) < 24 * hour)
    .map((m) => ({
      ...m,
      pipeline: m.pipeline ?? "",
      kind: "Missed deadline",
      tone: "bad",
      reason: m.title,
      since: m.at,
    }));
}

/** concerns lists what a person should look at: first what waits for one, then what went wrong. */
export const concerns = (recent: Run[], active: Run[], alerts: Schema["Alert"][]) => [
  ...active.flatMap(waits),
  ...deadlines(alerts),
  ...failures(recent),
];
