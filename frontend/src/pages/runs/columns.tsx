import { Link } from "wouter";
import type { Run, Schema } from "../../api/client";
import { t, type Text } from "../../i18n";
import { asText, spanOf, took } from "../../ui/format";
import { Clipped, When } from "../../ui/layout";
import { runLink } from "../../ui/links";
import { Counts, State } from "../../ui/State";
import type { Column } from "../../ui/Table";

const origins: Record<string, Text> = {
  schedule: "Schedule",
  backfill: "Backfill",
  parent: "Parent run",
  update: "Data update",
  repair: "Repair",
};

export function startedBy(run: Run) {
  const origin = origins[run.origin];
  return origin ? t(origin) : run.started_by;
}

/** dateOf adds the tick to a run's date, where that date has several. */
export const dateOf = (run: Pick<Run, "date" | "tick">) => [run.date, run.tick].filter(Boolean).join(" ");

/** paramsText lists the parameters that a run was given. */
export const paramsText = (run: Run) =>
  Object.entries(run.launch.params ?? {})
    .map(([name, value]) => `${name}=${asText(value)}`)
    .join(", ");

/** RunMarks are what tells a run from the others of its pipeline and date. */
export function RunMarks({ run }: { run: Run }) {
  const params = paramsText(run);
  return (
    <>
      {run.launch.debug && <span className="tag">{t("Debug")}</span>}
      {run.launch.dry_run && <span className="tag">{t("Dry run")}</span>}
      {run.partial && <span className="tag">{t("Partial")}</span>}
      {params && (
        <span className="tag given">
          <Clipped text={params} />
        </span>
      )}
    </>
  );
}

export const runColumns: Column<Run>[] = [
  [
    "Run",
    (r) => (
      <span className="row">
        <Link href={runLink(r.id)}>
          {r.project} / <b>{r.pipeline}</b>
        </Link>
        <RunMarks run={r} />
      </span>
    ),
  ],
  ["Date", (r) => <time>{dateOf(r)}</time>],
  ["State", (r) => <State state={r.state} />],
  ["Started by", startedBy],
  ["Started", (r) => <When at={r.started_at} />],
  ["Duration", took],
  ["Reason", (r) => <Clipped text={r.error ?? r.waiting_for} />],
];

export function Progress({ backfill: { runs, total } }: { backfill: Schema["Backfill"] }) {
  const ended = ["succeeded", "failed", "cancelled", "skipped"].reduce((sum, state) => sum + (runs[state] ?? 0), 0);
  return (
    <span className="row">
      <progress value={ended} max={total} />
      {t("{0} of {1}", ended, total)}
      <Counts counts={runs} />
    </span>
  );
}

export const backfillColumns: Column<Schema["Backfill"]>[] = [
  [
    "Backfill",
    (b) => (
      <Link href={`/backfills/${b.id}`}>
        {b.project} / <b>{b.pipeline}</b>
      </Link>
    ),
  ],
  ["Dates", (b) => <time>{spanOf(b)}</time>],
  ["State", (b) => <State state={b.state} />],
  ["Progress", (b) => <Progress backfill={b} />],
  ["Started by", (b) => b.started_by],
  ["Started", (b) => <When at={b.created_at} />],
];
