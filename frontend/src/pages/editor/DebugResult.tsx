import { X } from "lucide-react";
import { Link } from "wouter";
import { useApi, type Schema, type Task } from "../../api/client";
import { t } from "../../i18n";
import { Loaded, Notice } from "../../ui/feedback";
import { runLink } from "../../ui/links";
import { State } from "../../ui/State";
import { Log } from "../run/Log";

function Rows({ result: { columns, rows, count } }: { result: Schema["QueryResult"] }) {
  return (
    <div className="pane">
      <table className="rows" aria-label={t("Result")}>
        <thead>
          <tr>
            {columns?.map((column, i) => (
              <th key={i}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows?.map((row, i) => (
            <tr key={i}>
              {row?.map((cell, j) => (
                <td key={j}>{cell.null ? <i className="muted">NULL</i> : cell.text}</td>
              ))}
            </tr>
          ))}
        </tbody>
        <caption>
          {t("Rows: {0}", count > (rows?.length ?? 0) ? t("{0} of {1}", rows?.length ?? 0, count) : count)}
        </caption>
      </table>
    </div>
  );
}

function Outcome({ id, task }: { id: string; task: Task }) {
  const ended = task.state === "succeeded";
  const params = { path: { id, task: task.name } };
  const result = useApi("get", "/runs/{id}/tasks/{task}/result", { params }, { enabled: ended });
  if (result.data?.columns) return <Rows result={result.data} />;
  if (result.isLoading) return null;
  return (
    task.attempts > 0 && !task.items && <Log key={task.attempts} id={id} task={task.name} attempt={task.attempts} />
  );
}

/** whyNotRun explains a task that a run has passed over, which the run's own state would hide. */
function whyNotRun({ state, attempts }: Task) {
  if (state === "skipped" && attempts === 0)
    return t("It did not run: its condition is false, or all that it needs was skipped.");
  return state === "upstream_failed" && t("It did not run: a task that it needs has failed.");
}

/** DebugResult follows one task of a debug run, and shows its query's rows, or else its log. */
export function DebugResult({ id, name, close }: { id: string; name: string; close: () => void }) {
  const run = useApi(
    "get",
    "/runs/{id}",
    { params: { path: { id }, query: { brief: true } } },
    { refetchInterval: ({ state }) => (state.data?.ended_at ? false : 500) },
  );
  const task = run.data?.tasks?.find((k) => k.name === name);
  const remark = task && (whyNotRun(task) || task.waiting_for);
  const error = task?.error || run.data?.error;
  return (
    <section className="result" aria-label={t("Debug {0}", name)}>
      <header className="row">
        <b>{name}</b>
        {task && <State state={task.state} />}
        {run.data && <span className="tag">{run.data.date}</span>}
        {run.data?.launch.dry_run && <span className="tag">{t("Dry run")}</span>}
        <Link className="grow" href={runLink(id, name)}>
          {t("Open the run")}
        </Link>
        <button className="plain" aria-label={t("Close")} onClick={close}>
          <X />
        </button>
      </header>
      {remark && <Notice>{remark}</Notice>}
      {error && <Notice tone="bad">{error}</Notice>}
      <Loaded query={run}>{() => task && <Outcome id={id} task={task} />}</Loaded>
    </section>
  );
}
