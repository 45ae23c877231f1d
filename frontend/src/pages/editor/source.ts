// The YAML text is the editor's only state. These functions read it, and give the text that follows from a change.
import {
  Document,
  isAlias,
  isCollection,
  isMap,
  isScalar,
  isSeq,
  parseDocument,
  Scalar,
  visit,
  YAMLSeq,
  type Node,
  type YAMLMap,
} from "yaml";

export type Path = (string | number)[];

// Every scalar is read as text and written back as it was, so 08, 1.10 and no stay as typed.
const options = { schema: "failsafe" } as const;
const style = { lineWidth: 0, flowCollectionPadding: false };

export const parse = (source: string): Document => parseDocument(source, options);

export function change(source: string, edit: (doc: Document) => void): string {
  const doc = parse(source);
  edit(doc);
  return doc.toString({ ...style, indentSeq: !/^tasks:.*\n(\s*(#.*)?\n)*-/m.test(source) });
}

export const textOf = (node: unknown) => (isScalar(node) ? String(node.value ?? "") : "");

/** nodeAt follows aliases, which getIn does not. */
export function nodeAt(doc: Document, path: Path): Node | undefined {
  let node: unknown = doc.contents;
  for (const key of path) {
    node = isCollection(node) ? node.get(key, true) : undefined;
    if (isAlias(node)) node = node.resolve(doc);
  }
  return (node ?? undefined) as Node | undefined;
}

export function listAt(doc: Document, path: Path): string[] {
  const node = nodeAt(doc, path);
  return (isSeq(node) ? node.items : [node]).map(textOf).filter(Boolean);
}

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

/** setText keeps the comments and the quotes of a value that is there. Empty text removes the key. */
export function setText(doc: Document, path: Path, text: string) {
  const node = doc.getIn(path, true);
  if (!text) {
    if (node !== undefined) doc.deleteIn(path);
  } else if (isScalar(node)) {
    node.value = text;
    if (text.includes("\n")) node.type = Scalar.BLOCK_LITERAL;
  } else {
    // A key without a value, or with a short form, makes way for its options.
    const parent = path.slice(0, -1);
    if (parent.length > 0 && isScalar(doc.getIn(parent, true))) doc.setIn(parent, doc.createNode({}));
    const map = doc.getIn(parent, true);
    if (isMap(map) && map.items.length === 0) map.flow = false;
    doc.setIn(path, doc.createNode(text));
  }
}

/** yamlOf and setYaml show and replace a value of any shape. */
export function yamlOf(node?: Node): string {
  if (!node) return "";
  const doc = new Document(undefined, options);
  doc.contents = node.clone() as Node;
  return doc.toString({ ...style, verifyAliasOrder: false }).trimEnd();
}

export function setYaml(doc: Document, path: Path, yaml: string) {
  const { contents } = parse(yaml);
  setText(doc, path, contents ? "-" : "");
  if (contents) doc.setIn(path, contents);
}

export function setNeeds(doc: Document, task: Sketch, needs: string[]) {
  const path = ["tasks", task.index, "needs"];
  const node = doc.getIn(path, true);
  if (isSeq(node) && needs.length > 0)
    node.items = needs.map((name) => node.items.find((item) => textOf(item) === name) ?? doc.createNode(name));
  else if (needs.length > 1)
    doc.setIn(
      path,
      Object.assign(doc.createNode(needs, { flow: true }), { comment: isScalar(node) ? node.comment : undefined }),
    );
  else setText(doc, path, needs[0] ?? "");
}

export function addTask(doc: Document, name: string, type: string, value: unknown) {
  if (!isSeq(doc.get("tasks"))) doc.set("tasks", new YAMLSeq());
  const tasks = doc.get("tasks") as YAMLSeq;
  if (tasks.items.length === 0) tasks.flow = false;
  tasks.add(doc.createNode({ name, [type]: value }));
}

export function removeTask(doc: Document, tasks: Sketch[], gone: Sketch) {
  for (const task of tasks.filter((k) => k.needs.includes(gone.name)))
    setNeeds(
      doc,
      task,
      task.needs.filter((name) => name !== gone.name),
    );
  doc.deleteIn(["tasks", gone.index]);
}

/** renameTask also follows the name into needs, and into references to the task's outputs. */
export function renameTask(doc: Document, tasks: Sketch[], { index, name: old }: Sketch, name: string) {
  setText(doc, ["tasks", index, "name"], name);
  for (const task of tasks.filter((k) => k.needs.includes(old)))
    setNeeds(
      doc,
      task,
      task.needs.map((need) => (need === old ? name : need)),
    );
  visit(doc, {
    Scalar: (_, node) => void (node.value = textOf(node).replaceAll("${" + old + ":", () => "${" + name + ":")),
  });
}

/** closesCycle tells whether `to` is already upstream of `from`, or is that task. */
export function closesCycle(tasks: Sketch[], from: string, to: string): boolean {
  const needs = new Map(tasks.map((task) => [task.name, task.needs]));
  const upstream = new Set([from]);
  for (const name of upstream) needs.get(name)?.forEach((need) => upstream.add(need));
  return upstream.has(to);
}
