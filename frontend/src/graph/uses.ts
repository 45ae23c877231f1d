import type { TaskLike } from "./tasks";

/** A use has the first of these states that any of its tasks has. */
const telling = ["failed", "running", "waiting", "cancelled", "upstream_failed", "pending", "succeeded", "skipped"];

/** boxOf names the box that shows a task: the outermost of its uses that is folded, or else the task itself. */
export const boxOf = (task: TaskLike, opened: string[]) => task.uses?.find((use) => !opened.includes(use)) ?? task.name;

function folded(name: string, tasks: TaskLike[]): TaskLike {
  const states = new Set<string | undefined>(tasks.map((task) => task.state));
  const times = (key: "started_at" | "ended_at") => tasks.flatMap((task) => (task[key] ? [Date.parse(task[key])] : []));
  const [starts, ends] = [times("started_at"), times("ended_at")];
  return {
    name,
    type: "use",
    members: tasks,
    state: telling.find((state) => states.has(state)) ?? tasks[0]?.state,
    held: tasks.some((task) => task.held),
    started_at: starts.length > 0 ? new Date(Math.min(...starts)).toISOString() : undefined,
    ended_at: ends.length === tasks.length ? new Date(Math.max(...ends)).toISOString() : undefined,
  };
}

/** foldUses gives one task in place of all those of each use that is not opened. */
export function foldUses(tasks: TaskLike[], opened: string[]): TaskLike[] {
  if (!tasks.some((task) => task.uses)) return tasks;
  const boxes = new Map(tasks.map((task) => [task.name, boxOf(task, opened)]));
  return [...Map.groupBy(tasks, (task) => boxOf(task, opened))].map(([name, members]) => {
    const needs = members
      .flatMap((task) => (task.needs ?? []).map((need) => ({ task, need, box: boxes.get(need) ?? need })))
      .filter(({ box }) => box !== name);
    const written = new Set(needs.filter(({ task, need }) => !task.inferred?.includes(need)).map(({ box }) => box));
    const inferred = needs.filter(({ box }) => !written.has(box));
    return {
      ...(members[0]?.name === name ? members[0] : folded(name, members)),
      needs: needs.map(({ box }) => box),
      inferred: inferred.map(({ box }) => box),
      inferred_for: Object.fromEntries(inferred.map(({ task, need, box }) => [box, task.inferred_for?.[need] ?? ""])),
    };
  });
}
