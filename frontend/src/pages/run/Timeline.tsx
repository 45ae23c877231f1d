import { Zap } from "lucide-react";
import type { Task } from "../../api/client";
import { t } from "../../i18n";
import { Empty } from "../../ui/feedback";
import { duration, elapsed, took } from "../../ui/format";
import { StateIcon, toneOf } from "../../ui/State";

const start = (task: Task) => Date.parse(task.started_at ?? task.ended_at ?? "");
const end = (task: Task) => start(task) + elapsed(task);
const lastToEnd = (tasks: Task[]) =>
  tasks
    .filter((task) => !isNaN(start(task)))
    .sort((a, b) => end(a) - end(b))
    .at(-1);

/** The critical path goes back from the task that ended last, each time to the need that ended last. */
function criticalPath(tasks: Task[]) {
  const byName = new Map(tasks.map((task) => [task.name, task]));
  const path = new Set<Task>();
  let task = lastToEnd(tasks.filter((k) => k.started_at));
  for (; task; task = lastToEnd((task.needs ?? []).flatMap((name) => byName.get(name) ?? []))) path.add(task);
  return path;
}

export function Timeline({
  tasks,
  selected,
  select,
}: {
  tasks: Task[];
  selected: string;
  select: (name: string) => void;
}) {
  const started = tasks.filter((task) => task.started_at).sort((a, b) => start(a) - start(b));
  if (!started[0]) return <Empty>{t("No task has started.")}</Empty>;
  const origin = start(started[0]);
  const length = Math.max(1, ...started.map((task) => end(task) - origin));
  const critical = criticalPath(tasks);
  return (
    <table className="timeline">
      <thead>
        <tr>
          <th>{t("Task")}</th>
          <th>
            <Zap /> {t("Critical path")}
          </th>
          <th>{duration(length)}</th>
        </tr>
      </thead>
      <tbody>
        {[...started, ...tasks.filter((task) => !task.started_at)].map((task) => (
          <tr key={task.name} className={critical.has(task) ? "critical" : undefined}>
            <td>
              <button className="plain" aria-pressed={task.name === selected} onClick={() => select(task.name)}>
                <StateIcon state={task.state} />
                {task.name}
                {critical.has(task) && <Zap role="img" aria-label={t("Critical path")} />}
              </button>
            </td>
            <td className="track">
              {task.started_at && (
                <div
                  className={`bar ${toneOf(task.state)}`}
                  style={{
                    marginLeft: `${(100 * (start(task) - origin)) / length}%`,
                    width: `${(100 * elapsed(task)) / length}%`,
                  }}
                />
              )}
            </td>
            <td className="muted">{took(task)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
