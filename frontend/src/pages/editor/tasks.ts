// The tasks of a pipeline's file, and the changes that the canvas makes to them.
import { isMap, isSeq, type Document } from "yaml";
import {
  appendItem,
  isInherited,
  itemsAt,
  keysAt,
  listAt,
  nodeAt,
  removeAt,
  rewriteAll,
  setList,
  setText,
  textOf,
} from "../../form/yaml";
import type { Path, Plain } from "../../form/yaml";

export interface Sketch {
  /** Where it is written. A task that sql_tasks makes need not be. */
  path?: Path;
  name: string;
  type: string;
  needs: string[];
  disabled?: boolean;
}

export type Written = Sketch & {
  path: Path;
  /** It has no script of its own, as one that only adds fields to the task of a file of SQL. */
  bare?: boolean;
};

/** tasksOf lists the tasks that have a name, each name once. */
export function tasksOf(doc: Document, types: string[]): Written[] {
  const tasks = itemsAt(doc, ["tasks"]).map((path) => {
    const keys = keysAt(doc, path);
    const type = types.find((type) => keys.includes(type)) ?? "";
    const hasScript = keysAt(doc, [...path, "sql"]).some((key) => key === "script" || key === "file");
    return {
      path,
      bare: !type || (type === "sql" && !hasScript),
      name: textOf(nodeAt(doc, [...path, "name"])),
      type,
      needs: listAt(doc, [...path, "needs"]),
      disabled: textOf(nodeAt(doc, [...path, "disabled"])).toLowerCase() === "true",
    };
  });
  return [...new Map(tasks.filter((task) => task.name).map((task) => [task.name, task])).values()];
}

const indexes = new WeakMap<Sketch[], Map<string, Sketch>>();

/** ownerOf gives the task or the use that a need names. That of orders.load may be the use orders. */
export function ownerOf(tasks: Sketch[], need: string) {
  const byName = indexes.get(tasks) ?? new Map(tasks.map((task) => [task.name, task]));
  indexes.set(tasks, byName);
  if (byName.has(need)) return need;
  const prefixes = [...need.matchAll(/\./g)].map((dot) => need.slice(0, dot.index));
  return prefixes.find((name) => byName.get(name)?.type === "use") ?? need;
}

export function addTask(doc: Document, task: Record<string, Plain>): Path {
  appendItem(doc, ["tasks"], task);
  return ["tasks", itemsAt(doc, ["tasks"]).length - 1];
}

export function setNeeds(doc: Document, task: Sketch, needs: string[]) {
  const path = [...(task.path ?? addTask(doc, { name: task.name })), "needs"];
  if (needs.length === 1 && !isSeq(nodeAt(doc, path))) setText(doc, path, needs[0] ?? "");
  else setList(doc, path, needs, isInherited(doc, path));
}

export function removeTasks(doc: Document, tasks: Written[], gone: string[]) {
  const stays = (name: string) => !gone.includes(ownerOf(tasks, name));
  // From the last, so that a task which inherits its needs has its own before those change.
  for (const task of tasks.filter((k) => stays(k.name) && !k.needs.every(stays)).reverse())
    setNeeds(doc, task, task.needs.filter(stays));
  for (const task of tasks.filter((k) => gone.includes(k.name)).reverse()) removeAt(doc, task.path);
}

/** textsUnder gives the path of every text at or below a path. */
function textsUnder(doc: Document, path: Path): Path[] {
  const node = nodeAt(doc, path);
  const keys = isMap(node) ? keysAt(doc, path) : isSeq(node) ? [...node.items.keys()] : undefined;
  return keys?.flatMap((key) => textsUnder(doc, [...path, key])) ?? [path];
}

/** The places in a task, or in the defaults of tasks, that hold a task's name, and those that hold a condition. */
const places = {
  name: /^(tasks|defaults)\/(needs|switch\/(default|cases\/then))$/,
  awaited: /^tasks\/wait_for(\/(all|any))*\/task$/,
  condition: /^(tasks|defaults)\/(when|switch\/cases\/if|foreach\/exclude)$/,
};

/** renameTask also follows the name into needs, conditions, switches, waits, and references to the task's outputs. */
export function renameTask(doc: Document, tasks: Sketch[], task: Written, name: string) {
  const renamed = (other: string) =>
    ownerOf(tasks, other) === task.name ? name + other.slice(task.name.length) : other;
  const rewrite = (path: Path, text: string) => {
    if (path.join() === [...task.path, "name"].join()) return name;
    const place = path.filter((key) => typeof key === "string").join("/");
    const awaitsOwn = places.awaited.test(place) && !nodeAt(doc, path.with(-1, "pipeline"));
    if (places.name.test(place) || awaitsOwn) return renamed(text);
    // $${ is a literal, and ${name:-word} is the shell's.
    const referred = text.replace(/(?<=(?<!\$)\$\{)[^\s{}|:$]+(?=:[^-=+?])/g, renamed);
    if (!places.condition.test(place)) return referred;
    return referred.replace(/(?<=\b(?:succeeded|failed|skipped)\s*\(\s*["'])[^"']+/g, renamed);
  };
  const texts = keysAt(doc, [])
    .filter((key) => !key.startsWith("x-"))
    .flatMap((key) => textsUnder(doc, [key]))
    .map((path) => ({ path, text: rewrite(path, textOf(nodeAt(doc, path))) }));
  rewriteAll(doc, texts);
}

/** upstreamOf gives a task's name, and those of all that it waits for. */
export function upstreamOf(tasks: Sketch[], name: string) {
  const needs = new Map(tasks.map((task) => [task.name, task.needs.map((need) => ownerOf(tasks, need))]));
  const upstream = new Set([name]);
  for (const name of upstream) needs.get(name)?.forEach((need) => upstream.add(need));
  return upstream;
}

/** closesCycle tells whether `to` is already upstream of `from`, or is that task. */
export const closesCycle = (tasks: Sketch[], from: string, to: string) => upstreamOf(tasks, from).has(to);
