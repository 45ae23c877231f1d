import { useState } from "react";
import { isCollection, type Document } from "yaml";
import { t } from "../../i18n";
import { Field, Select } from "../../ui/forms";
import { formsOf, type Shape } from "./schema";
import { nodeAt, parse, setText, setYaml, textOf, yamlOf, type Path } from "./source";

export interface Editing {
  root: Shape;
  doc: Document;
  edit: (change: (doc: Document) => void, merge?: string) => void;
}

const scripts = ["shell", "cmd", "python", "script", "query", "sql", "body"];

/** Typed shows what is being typed while it has the focus, since a value half written may not survive a trip through YAML. */
function Typed({
  label,
  hint,
  value,
  lines,
  check,
  commit,
}: {
  label: string;
  hint?: string;
  value: string;
  lines: number;
  check?: (text: string) => string | undefined;
  commit: (text: string) => void;
}) {
  const [typing, setTyping] = useState<string>();
  const problem = typing === undefined ? undefined : check?.(typing);
  const text = typing ?? value;
  const props = {
    value: text,
    spellCheck: false,
    "aria-label": label,
    "aria-invalid": !!problem,
    onBlur: () => problem || setTyping(undefined),
    onChange: ({ target }: { target: { value: string } }) => {
      setTyping(target.value);
      if (!check?.(target.value)) commit(target.value);
    },
  };
  return (
    <Field label={label} hint={problem ?? hint}>
      {lines > 0 ? (
        <textarea rows={Math.min(18, Math.max(lines, text.split("\n").length))} {...props} />
      ) : (
        <input {...props} />
      )}
    </Field>
  );
}

/** ValueField chooses a control from the schema and from what is written now. What has no simple control is edited as YAML. */
export function ValueField({ root, doc, edit, path, shape }: Editing & { path: Path; shape: Shape }) {
  const label = String(path.at(-1));
  const node = nodeAt(doc, path);
  const forms = formsOf(root, shape);
  const types = forms.flatMap((form) => form.type ?? []);
  const choices = forms[0]?.enum ?? (types.join() === "boolean" ? ["true", "false"] : undefined);
  const common = { label, hint: shape.description };
  const set = (text: string) => edit((d) => setText(d, path, text), path.join());
  const value = textOf(node);
  if (choices)
    return (
      <Select
        {...common}
        options={[...new Set(["", ...choices, value])]}
        value={value}
        onChange={(e) => set(e.target.value)}
      />
    );
  const script = scripts.includes(label) && !isCollection(node) && types.includes("string");
  if (!script && (types.includes("array") || types.includes("object") || types.length === 0)) {
    return (
      <Typed
        label={label}
        hint={`${shape.description ?? ""} ${t("Written as YAML.")}`}
        lines={1}
        value={yamlOf(node)}
        check={(text) => parse(text).errors[0]?.message.split("\n")[0]}
        commit={(text) => edit((d) => setYaml(d, path, text), path.join())}
      />
    );
  }
  return <Typed {...common} value={value} lines={script || value.includes("\n") ? 6 : 0} commit={set} />;
}

/** Fields is the form of a map. Keys that are in use, required or named as main come first, and the others are folded away. */
export function Fields({
  path,
  shape,
  omit = [],
  main = [],
  more,
  ...editing
}: Editing & { path: Path; shape: Shape; omit?: string[]; main?: string[]; more: string }) {
  const entries = Object.entries(shape.properties ?? {}).filter(([key]) => !omit.includes(key));
  // Fixed when the form opens, so that a field does not move as it is filled in.
  const [first] = useState(() =>
    entries
      .map(([key]) => key)
      .filter((key) => main.includes(key) || shape.required?.includes(key) || nodeAt(editing.doc, [...path, key])),
  );
  const fields = (wanted: boolean) =>
    entries
      .filter(([key]) => first.includes(key) === wanted)
      .map(([key, field]) => <ValueField key={key} {...editing} path={[...path, key]} shape={field} />);
  return (
    <>
      {fields(true)}
      {first.length < entries.length && (
        <details>
          <summary>{more}</summary>
          <div className="stack">{fields(false)}</div>
        </details>
      )}
    </>
  );
}
