import { OctagonPause } from "lucide-react";
import type { Task } from "../api/client";
import { t } from "../i18n";
import { took } from "../ui/format";
import type { Box } from "./BoxNode";
import { familyOf } from "./families";

export type TaskLike = Pick<Task, "name" | "type" | "needs"> & Partial<Task>;

function detailOf(task: TaskLike) {
  const items = task.items && Object.values(task.items).reduce((a, b) => a + b, 0);
  const time = task.started_at && took({ started_at: task.started_at, ended_at: task.ended_at ?? null });
  return [task.type, items !== undefined && `${task.items?.succeeded ?? 0}/${items}`, task.held ? t("Held") : time]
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
      marks:
        task.held || breakpoints.has(task.name)
          ? [{ icon: OctagonPause, label: t("Breakpoint"), tone: "bad" }]
          : undefined,
    })),
    links: tasks.flatMap((task) =>
      [...new Set(task.needs)].filter((from) => names.has(from)).map((from) => ({ from, to: task.name })),
    ),
  };
}
