import { isMap, isSeq, type Document } from "yaml";
import { useApi } from "../../api/client";
import { onNamed } from "../../api/project";
import type { Vocabulary } from "../../code/CodeEditor";
import { isNull } from "../../form/aliases";
import { languageAt } from "../../form/editing";
import { optionsOf, taskShape, type Shape } from "../../form/schema";
import { keysAt, listAt, nodeAt, textOf, type Path } from "../../form/yaml";
import type { Known, Loaded } from "./loaded";
import { upstreamOf } from "./tasks";

/** Script is where a task's script is: in a file of the project's, or at a path in the pipeline's. */
export type Script = { file: string; path?: never } | { path: Path; file?: never };

export function scriptOf(root: Shape, doc: Document, task: Known, files: string[]): Script | undefined {
  const path = [...(task.path ?? []), task.type];
  const file = task.loaded?.file;
  if (task.made || nodeAt(doc, [...path, "file"]) || (file && !nodeAt(doc, [...path, "script"])))
    return file && files.includes(file) ? { file } : undefined;
  const options = optionsOf(root, taskShape(root).properties?.[task.type]);
  const node = nodeAt(doc, path);
  if (!languageAt(path) || isSeq(node)) return undefined;
  const isShort = !options || (options["x-shorthand"] === "script" && !isMap(node) && !!node && !isNull(node));
  return { path: isShort ? path : [...path, "script"] };
}

const builtIn = [
  "date",
  "time",
  "run.id",
  "run.project",
  "run.pipeline",
  "task.name",
  "task.attempt",
  "prev.date",
  "prev.time",
];

/** A script sets an output by a line such as rows=3 that it sends to $TIDEWAY_OUTPUT, and a query by a column's label. */
const outputsIn = (script: string) =>
  [...script.matchAll(/(\w+)=.*TIDEWAY_OUTPUT|\bas\s+(\w+)\s*(?:,|;|$|from\b)/gim)].map(
    (found) => found[1] ?? found[2] ?? "",
  );

function referencesOf(doc: Document, task: Known, tasks: Known[], loaded?: Loaded) {
  const own = (...keys: string[]) => (task.path ? keysAt(doc, [...task.path, ...keys]) : []);
  const withInferred = tasks.map((k) => ({ ...k, needs: [...k.needs, ...(k.loaded?.inferred ?? [])] }));
  const upstream = upstreamOf(withInferred, task.name);
  const outputs = tasks
    .filter((k) => k !== task && upstream.has(k.name))
    .flatMap(({ name, type, path = ["tasks", -1] }) => {
      const script = textOf(nodeAt(doc, [...path, type, "script"]) ?? nodeAt(doc, [...path, type]));
      const counted = { sql: ["row_count"], copy: ["rows"] }[type] ?? [];
      return [...listAt(doc, [...path, "outputs"]), ...outputsIn(script), ...counted].map((key) => `${name}:${key}`);
    });
  const items = own("foreach", "values").map((key) => `item:${key}`);
  return [
    ...new Set([
      ...(loaded?.params ?? []),
      ...keysAt(doc, ["params"]),
      ...own("params"),
      ...outputs,
      ...items,
      ...builtIn,
    ]),
  ];
}

/** useVocabulary gives what a task's script may name. */
export function useVocabulary(
  project: string,
  doc: Document,
  tasks: Known[],
  task?: Known,
  loaded?: Loaded,
): Vocabulary {
  const written = task?.path && textOf(nodeAt(doc, [...task.path, task.type, "connection"]));
  const usual = textOf(nodeAt(doc, ["defaults", "connection"]));
  const connection = written || task?.loaded?.connection || (task?.type === "sql" && usual) || "";
  const tables = useApi("get", "/projects/{project}/connections/{name}/tables", onNamed(project, connection), {
    enabled: /^[^$/]+$/.test(connection),
  });
  return { tables: tables.data?.items, references: task && referencesOf(doc, task, tasks, loaded) };
}
