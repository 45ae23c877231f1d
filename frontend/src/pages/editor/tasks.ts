// The tasks of a pipeline's file, and the changes that the canvas makes to them.
import { isMap, isSeq, visit, YAMLSeq, type Document, type YAMLMap } from "yaml";
import { listAt, nodeAt, setList, setText, textOf } from "../../form/yaml";

function taskMaps(doc: Document): (YAMLMap | undefined)[] {
  const tasks = nodeAt(doc, ["tasks"]);
  return isSeq(tasks) ? tasks.items.map((item) => (isMap(item) ? item : undefined)) : [];
}

export interface Sketch {
  index: number;
  name: string;
  type: string;
  needs: string[];
}

/** tasksOf lists the tasks that have a name, each name once. */
export function tasksOf(doc: Document, types: string[]): Sketch[] {
  const tasks = taskMaps(doc).map((task, index) => ({
    index,
    name: textOf(task?.get("name", true)),
    type: types.find((type) => task?.has(type)) ?? "",
    needs: listAt(doc, ["tasks", index, "needs"]),
  }));
  return [...new Map(tasks.filter((task) => task.name).map((task) => [task.name, task])).values()];
}

/** ownerOf gives the task or the use that a need names. That of orders.load may be the use orders. */
export function ownerOf(tasks: Sketch[], need: string) {
  if (!need.includes(".") || tasks.some((task) => task.name === need)) return need;
  return tasks.find((task) => task.type === "use" && need.startsWith(`${task.name}.`))?.name ?? need;
}

export function setNeeds(doc: Document, task: Sketch, needs: string[]) {
  const path = ["tasks", task.index, "needs"];
  if (needs.length > 1 || isSeq(doc.getIn(path, true))) setList(doc, path, needs);
  else setText(doc, path, needs[0] ?? "");
}

export function addTask(doc: Document, name: string, type: string, value: unknown) {
  if (!isSeq(doc.get("tasks"))) doc.set("tasks", new YAMLSeq());
  const tasks = doc.get("tasks") as YAMLSeq;
  if (tasks.items.length === 0) tasks.flow = false;
  tasks.add(doc.createNode({ name, [type]: value }));
}

export function removeTask(doc: Document, tasks: Sketch[], gone: string) {
  const isGone = (need: string) => ownerOf(tasks, need) === gone;
  for (const task of tasks.filter((k) => k.needs.some(isGone)))
    setNeeds(
      doc,
      task,
      task.needs.filter((name) => !isGone(name)),
    );
  const index = tasks.find((k) => k.name === gone)?.index;
  if (index !== undefined) doc.deleteIn(["tasks", index]);
}

/** renameTask also follows the name into needs, and into references to the task's outputs. */
export function renameTask(doc: Document, tasks: Sketch[], { index, name: old }: Sketch, name: string) {
  setText(doc, ["tasks", index, "name"], name);
  const renamed = (need: string) => (ownerOf(tasks, need) === old ? name + need.slice(old.length) : need);
  for (const task of tasks.filter((k) => k.needs.some((need) => renamed(need) !== need)))
    setNeeds(doc, task, task.needs.map(renamed));
  visit(doc, {
    Scalar: (_, node) => void (node.value = textOf(node).replace(/(?<=\$\{)[^\s{}|:$]+(?=:)/g, renamed)),
  });
}

/** closesCycle tells whether `to` is already upstream of `from`, or is that task. */
export function closesCycle(tasks: Sketch[], from: string, to: string): boolean {
  const needs = new Map(tasks.map((task) => [task.name, task.needs.map((need) => ownerOf(tasks, need))]));
  const upstream = new Set([from]);
  for (const name of upstream) needs.get(name)?.forEach((need) => upstream.add(need));
  return upstream.has(to);
}
