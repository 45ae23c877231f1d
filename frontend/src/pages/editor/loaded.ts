// The text is drawn as it is typed. What only the server can work out is laid over it, from the last text that loaded.
import type { Schema } from "../../api/client";
import type { TaskLike } from "../../graph/tasks";
import { ownerOf, type Sketch, type Written } from "./tasks";

export type LoadedTask = Schema["OutlineTask"];

/** Loaded is what the server made of a text. */
export interface Loaded {
  tasks: LoadedTask[];
  params: string[];
  /** The tasks that sql_tasks made. */
  made: LoadedTask[];
}

export function loadedFrom(outline: Schema["Outline"], written: Written[]): Loaded {
  const own = new Set(written.filter((task) => !task.bare).map((task) => task.name));
  const tasks = outline.tasks ?? [];
  const made = tasks.filter((task) => !task.uses && !own.has(task.name));
  return { tasks, made, params: outline.params?.map((param) => param.name) ?? [] };
}

export interface Known extends Sketch {
  loaded?: LoadedTask;
  /** It is the task of a file of sql_tasks. What is written for it only adds fields. */
  made?: boolean;
}

/** withLoaded adds the tasks that sql_tasks makes to the written ones. */
export function withLoaded(written: Written[], loaded?: Loaded): Known[] {
  const byName = new Map(loaded?.tasks.map((task) => [task.name, task]));
  const made = new Set(loaded?.made.map((task) => task.name));
  const names = new Set(written.map((task) => task.name));
  const unwritten = [...made]
    .filter((name) => !names.has(name))
    .map((name) => ({ name, type: "", needs: [], bare: true }));
  return [...unwritten, ...written].map((task) => {
    const isMade = task.bare && made.has(task.name);
    return { ...task, type: isMade ? "sql" : task.type, loaded: byName.get(task.name), made: isMade };
  });
}

/** drawn gives the tasks as a run would have them, with each use replaced by its members where those are known. */
export function drawn(tasks: Known[], loaded?: Loaded): TaskLike[] {
  const uses = new Set(tasks.filter((task) => task.type === "use").map((task) => task.name));
  const members = Map.groupBy(
    (loaded?.tasks ?? []).filter((task) => uses.has(task.uses?.[0] ?? "")),
    (task) => task.uses?.[0],
  );
  const resolve = (need: string) => {
    const all = members.get(ownerOf(tasks, need));
    if (!all) return [ownerOf(tasks, need)];
    const meant = all.filter((task) => task.name === need || task.uses?.includes(need));
    return meant.filter((task) => !meant.some((other) => other.needs?.includes(task.name))).map((task) => task.name);
  };
  const withInferred = (task: TaskLike, from?: LoadedTask) => {
    const inferred = from?.inferred?.filter((need) => !task.needs?.includes(need)) ?? [];
    return { ...task, needs: [...(task.needs ?? []), ...inferred], inferred, inferred_for: from?.inferred_for };
  };
  return tasks.flatMap(({ name, type, needs, loaded, disabled }) => {
    const [own, outer] = [members.get(name), needs.flatMap(resolve)];
    if (!own) return withInferred({ name, type, needs: outer, state: disabled ? "disabled" : undefined }, loaded);
    return own.map((member) => {
      const isSibling = (need: string) => own.some((other) => other.name === need) && !member.inferred?.includes(need);
      const inner = member.needs?.filter(isSibling) ?? [];
      return withInferred({ ...member, needs: inner.length > 0 ? inner : outer }, member);
    });
  });
}
