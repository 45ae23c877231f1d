import { OctagonPause } from "lucide-react";
import type { Task } from "../api/client";
import { t } from "../i18n";
import { took } from "../ui/format";
import type { Box } from "./BoxNode";
import { familyOf } from "./families";

export type TaskLike = Pick<Task, "name" | "type" | "needs"> &
  Partial<Task> & {
    /** The tasks that are folded into it, if it is a use of a template. */
    members?: TaskLike[];
  };

function membersOf(tasks: TaskLike[]) {
  const succeeded = tasks.filter((task) => task.state === "succeeded").length;
  return t("Tasks: {0}", tasks[0]?.state ? `${succeeded}/${tasks.length}` : tasks.length);
}

function detailOf(task: TaskLike) {
  const items = task.items && Object.values(task.items).reduce((a, b) => a + b, 0);
  const time = task.started_at && took({ started_at: task.started_at, ended_at: task.ended_at ?? null });
  return [
    task.members ? membersOf(task.members) : task.type,
    items !== undefined && `${task.items?.succeeded ?? 0}/${items}`,
    task.held ? t("Held") : task.unchanged ? t("Unchanged") : time,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** taskGraph gives the boxes and links of a pipeline's tasks, or of a run's. */
export function taskGraph(tasks: TaskLike[], breakpoints = new Set<string>()) {
  const names = new Set(tasks.map((task) => task.name));
  return {
    boxes: tasks.map((task): Box => ({
      id: task.name,
      title: task.name,
      detail: detailOf(task),
      state: task.state,
      icon: familyOf(task.type).icon,
      stacked: task.type === "use",
      marks:
        task.held || (task.members ?? [task]).some((k) => breakpoints.has(k.name))
          ? [{ icon: OctagonPause, label: t("Breakpoint"), tone: "bad" }]
          : undefined,
    })),
    links: tasks.flatMap((task) =>
      [...new Set(task.needs)]
        .filter((from) => names.has(from))
        .map((from) => ({
          from,
          to: task.name,
          inferred: task.inferred?.includes(from),
          table: task.inferred_for?.[from],
        })),
    ),
  };
}
