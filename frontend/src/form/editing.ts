import type { Document } from "yaml";
import type { Schema } from "../api/client";
import type { Shape } from "./schema";
import type { Path } from "./yaml";

/** Editing is what every field of a form shares. */
export interface Editing {
  project: string;
  objects?: Schema["Objects"];
  root: Shape;
  doc: Document;
  /** Edits in a row with the same merge key are undone together. */
  edit: (change: (doc: Document) => void, merge?: string) => void;
}

/** FieldProps places a field in the document and in the schema. */
export type FieldProps = Editing & { path: Path; shape: Shape };

/** suggestionsFor lists the names that a key may refer to. */
export function suggestionsFor(key: string, objects?: Schema["Objects"]) {
  const names: Record<string, string[] | null | undefined> = {
    connection: objects?.connections,
    environment: objects?.environments,
    pool: objects?.pools,
    group: objects?.alert_groups,
    alert_group: objects?.alert_groups,
    repository: objects?.repositories,
    calendar: Object.keys(objects?.calendars ?? {}),
    file: objects?.files,
  };
  return key === "timezone" ? ["UTC", ...Intl.supportedValuesOf("timeZone")] : (names[key] ?? undefined);
}
