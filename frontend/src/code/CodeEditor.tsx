import { lazy, Suspense } from "react";
import type { Schema } from "../api/client";

export type Language = "yaml" | "sql" | "shell" | "python";

/** Vocabulary is what a script may name. */
export interface Vocabulary {
  /** What may stand between ${ and }. */
  references?: string[];
  tables?: Schema["KnownTable"][] | null;
}

export interface CodeProps {
  label: string;
  value: string;
  /** Without it, the text can only be read. */
  onChange?: (text: string) => void;
  onBlur?: () => void;
  language?: Language;
  vocabulary?: Vocabulary;
  diagnostics?: Schema["Diagnostic"][];
}

const extensions: Record<string, Language> = {
  yaml: "yaml",
  yml: "yaml",
  sql: "sql",
  hql: "sql",
  sh: "shell",
  py: "python",
};
export const languageOf = (file: string) => extensions[file.split(".").at(-1) ?? ""];

const Mirror = lazy(() => import("./Mirror"));

/** CodeEditor grows with its text or, with fill, takes the room that it is given. */
export function CodeEditor({ fill, ...props }: CodeProps & { fill?: boolean }) {
  return (
    <div className={fill ? "code-editor fill" : "code-editor"}>
      <Suspense fallback={<pre>{props.value}</pre>}>
        <Mirror {...props} />
      </Suspense>
    </div>
  );
}
