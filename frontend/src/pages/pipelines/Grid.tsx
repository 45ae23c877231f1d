import { useQueries } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { briefly, live, onPipeline, queryOptions, useApi, type Pipeline, type Run, type Task } from "../../api/client";
import { TaskGraph } from "../../graph/TaskGraph";
import { t } from "../../i18n";
import { Empty, Loaded } from "../../ui/feedback";
import { duration, elapsed, took } from "../../ui/format";
import { Card } from "../../ui/layout";
import { runLink } from "../../ui/links";
import { StateIcon, stateName, toneOf } from "../../ui/State";
import { paramsText } from "../runs/columns";

const pageSize = 50;

/** Trend draws how long a task took in each run, and gives the middle value. */
function Trend({ tasks }: { tasks: (Task | undefined)[] }) {
  const times = tasks.flatMap((task) => (task?.started_at && task.ended_at ? [elapsed(task)] : []));
  if (times.length === 0) return null;
  const longest = Math.max(1, ...times);
  const points = times.map((ms, i) => `${(100 * i) / Math.max(1, times.length - 1)},${17 - (15 * ms) / longest}`);
  return (
    <span className="tight">
      <svg className="spark" viewBox="0 0 100 18" aria-hidden>
        <polyline points={points.join(" ")} />
      </svg>
      <small>{duration(times.toSorted((a, b) => a - b)[times.length >> 1] ?? 0)}</small>
    </span>
  );
}

function Cells({ runs }: { runs: Run[] }) {
  const details = useQueries({
    queries: runs.map((r) => {
      const options = queryOptions(
        "get",
        "/runs/{id}",
        { params: briefly(r.id) },
        r.ended_at ? { staleTime: Infinity } : live,
      );
      // A run that has ended is read once, and again if it is retried.
      return { ...options, queryKey: [...options.queryKey, r.ended_at] as unknown as typeof options.queryKey };
    }),
  });
  const tasks = details.map((d) => new Map(d.data?.tasks?.map((task) => [task.name, task])));
  const names = [...new Set(tasks.toReversed().flatMap((byName) => [...byName.keys()]))];
  const [shown, show] = useState(pageSize);
  const longest = Math.max(1, ...runs.map(elapsed));
  return (
    <div className="scroll">
      <table className="grid">
        <thead>
          <tr>
            <th>
              {t("Duration")}
              <br />
              <small>{t("Longest: {0}", duration(longest))}</small>
            </th>
            {runs.map((r) => (
              <td key={r.id} className="trend" title={took(r)}>
                <div className={`bar ${toneOf(r.state)}`} style={{ height: 3 + (53 * elapsed(r)) / longest }} />
              </td>
            ))}
          </tr>
          <tr>
            <th>{t("Date")}</th>
            {runs.map((r) => (
              <th key={r.id}>
                <Link href={runLink(r.id)} title={`${r.time} ${paramsText(r)}`.trim()}>
                  {r.date.slice(5)}
                  <br />
                  {r.tick && (
                    <>
                      <small>{r.tick}</small>
                      <br />
                    </>
                  )}
                  <StateIcon state={r.state} />
                </Link>
              </th>
            ))}
            <th className="rest">{t("Trend and median")}</th>
          </tr>
        </thead>
        <tbody>
          {names.slice(0, shown).map((name) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              {runs.map((r, i) => {
                const task = tasks[i]?.get(name);
                return (
                  <td key={r.id}>
                    {task && (
                      <Link href={runLink(r.id, name)} title={`${stateName(task.state)} ${took(task)}`}>
                        <StateIcon state={task.state} />
                      </Link>
                    )}
                  </td>
                );
              })}
              <td className="rest">
                <Trend tasks={tasks.map((byName) => byName.get(name))} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {names.length > shown && (
        <p className="stack">
          <button onClick={() => show(shown + 4 * pageSize)}>{t("Show more")}</button>
        </p>
      )}
    </div>
  );
}

export function Grid({ pipeline }: { pipeline: Pipeline }) {
  const runs = useApi(
    "get",
    "/runs",
    { params: { query: { project: pipeline.project, pipeline: pipeline.name, production: true, limit: 20 } } },
    live,
  );
  const outline = useApi("get", "/projects/{project}/pipelines/{name}/outline", {
    params: { ...onPipeline(pipeline), query: { version: pipeline.version } },
  });
  return (
    <>
      <Card title={t("Tasks by date")}>
        <Loaded query={runs}>
          {({ items }) => {
            const real = (items ?? []).toReversed().sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
            return real.length > 0 ? <Cells runs={real} /> : <Empty>{t("No runs to show.")}</Empty>;
          }}
        </Loaded>
      </Card>
      <Card title={t("Graph")}>
        <Loaded query={outline}>
          {({ tasks }) => (
            <div className="inset">
              <TaskGraph tasks={tasks ?? []} embedded />
            </div>
          )}
        </Loaded>
      </Card>
    </>
  );
}
