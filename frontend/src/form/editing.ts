import type { Document } from "yaml";
import type { Schema } from "../api/client";
import type { Language, Vocabulary } from "../code/CodeEditor";
import type { Shape } from "./schema";
import type { Path } from "./yaml";

/** Editing is what every field of a form shares. */
export interface Editing {
  project: string;
  objects?: Schema["Objects"];
  root: Shape;
  doc: Document;
  /** The form's addresses may hold passwords. */
  secret?: boolean;
  /** The script that the page can show in a large editor, and the words that complete it. */
  script?: { path: Path; file?: string; open: boolean; show: () => void; vocabulary: Vocabulary };
  /** Edits in a row with the same merge key replace one another, and are undone together. */
  edit: (change: (doc: Document) => void, merge?: string) => void;
}

/** FieldProps places a field in the document and in the schema. */
export type FieldProps = Editing & { path: Path; shape: Shape };

/** namesFor lists the project's objects that a key may refer to, if it is such a key. */
export function namesFor(path: Path, objects?: Schema["Objects"]) {
  const names: Record<string, string[] | null | undefined> = {
    connection: objects?.connections,
    environment: objects?.environments,
    pool: objects?.pools,
    alert_group: objects?.alert_groups,
    repository: objects?.repositories,
    calendar: Object.keys(objects?.calendars ?? {}),
  };
  const key = path.slice(-2).join() === "notify,group" ? "alert_group" : String(path.at(-1));
  return Object.hasOwn(names, key) ? (names[key] ?? []) : undefined;
}

export function suggestionsFor(key: string, objects?: Schema["Objects"]) {
  if (key === "timezone") return ["UTC", ...Intl.supportedValuesOf("timeZone")];
  return key === "file" ? (objects?.files ?? undefined) : undefined;
}

const languages: Record<string, Language> = {
  shell: "shell",
  setup: "shell",
  wait_shell: "shell",
  python: "python",
  sql: "sql",
  query: "sql",
  wait_sql: "sql",
  hive: "sql",
};

/** languageAt gives the language of a script, by its own key or by the task type that holds it. */
export function languageAt(path: Path): Language | undefined {
  const [holder = "", key = ""] = path.filter((part) => typeof part === "string").slice(-2);
  return languages[key] ?? languages[holder];
}
