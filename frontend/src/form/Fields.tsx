import { FileCode } from "lucide-react";
import { useState } from "react";
import { isCollection, isMap, isScalar } from "yaml";
import type { Language } from "../code/CodeEditor";
import { FileEditor } from "../code/FileEditor";
import { t } from "../i18n";
import { Opens } from "../ui/buttons";
import { Dialog } from "../ui/Dialog";
import { Select } from "../ui/forms";
import { Fold } from "../ui/layout";
import { suggestionsFor, type Editing, type FieldProps } from "./editing";
import { ListField } from "./ListField";
import { MapField } from "./MapField";
import { formsOf, typesOf } from "./schema";
import { Typed } from "./Typed";
import { nodeAt, parse, setText, setYaml, textOf, yamlOf } from "./yaml";

const scripts = ["shell", "cmd", "python", "setup", "script", "sql", "query", "before", "body"];

/** The language of a script, by its own key or by the task type that holds it. */
const languages: Record<string, Language> = {
  shell: "shell",
  setup: "shell",
  wait_shell: "shell",
  python: "python",
  sql: "sql",
  query: "sql",
  before: "sql",
  wait_sql: "sql",
  hive: "sql",
};

function OpenFile({ project, path }: { project: string; path: string }) {
  return (
    <div>
      <Opens label="Open {0}" of={path} icon={FileCode}>
        {(close) => (
          <Dialog wide title={path} close={close}>
            <FileEditor project={project} path={path} />
          </Dialog>
        )}
      </Opens>
    </div>
  );
}

/** What says where each end of a copy is. Its many other options fold away. */
const copyOptions = ["connection", "table", "mode", "where", "query", "file", "url"];

/** Group is a map of options within a form. It leaves the file when its last option does. */
function Group({ hint, ...props }: FieldProps & { hint?: string }) {
  const { doc, path } = props;
  const edit: Editing["edit"] = (change, merge) =>
    props.edit((d) => {
      change(d);
      const node = d.getIn(path, true);
      if (isMap(node) && node.items.length === 0) d.deleteIn(path);
    }, merge);
  const key = String(path.at(-1));
  const folded = path.at(-2) === "copy" && { main: copyOptions, more: t("More options of {0}", key) };
  return (
    <Fold group label={key} hint={hint} open={!!nodeAt(doc, path)}>
      <Fields {...props} {...folded} edit={edit} />
    </Fold>
  );
}

/** ValueField chooses a control from the schema and from what is written now. What has no simple control is edited as YAML. */
export function ValueField({
  required,
  label: caption,
  ...props
}: FieldProps & { required?: boolean; label?: string }) {
  const { project, objects, root, doc, edit, path, shape } = props;
  const key = String(path.findLast((part) => typeof part === "string"));
  const label = caption ?? key;
  const node = nodeAt(doc, path);
  const value = textOf(node);
  const forms = formsOf(root, shape);
  const types = typesOf(root, shape);
  const common = { label, hint: shape.description, value };
  const set = (text: string) => edit((d) => setText(d, path, text, required), path.join());

  const choices = forms[0]?.enum ?? (types.join() === "boolean" ? ["true", "false"] : undefined);
  if (choices)
    return <Select {...common} options={[...new Set(["", ...choices, value])]} onChange={(e) => set(e.target.value)} />;
  if (scripts.includes(key) && !isCollection(node) && types.includes("string")) {
    const language = languages[key] ?? languages[String(path.at(-2))];
    return <Typed {...common} control="code" language={language} commit={set} />;
  }
  const [form] = forms;
  if (form && (!node || isMap(node))) {
    if (form.properties) return <Group {...props} shape={form} hint={shape.description} />;
    const plain = form.additionalProperties && !typesOf(root, form.additionalProperties).includes("array");
    if (plain && (!node || node.items.every((pair) => isScalar(pair.value) && !textOf(pair.value).includes("\n"))))
      return <MapField {...props} />;
  }
  const item = forms.find((f) => f.items)?.items;
  if (item) return <ListField {...props} item={item} required={required} />;
  if (types.includes("array") || types.includes("object") || types.length === 0) {
    return (
      <Typed
        label={label}
        hint={`${shape.description ?? ""} ${t("Written as YAML.")}`}
        control="lines"
        value={yamlOf(node)}
        check={(text) => parse(text).errors[0]?.message.split("\n")[0]}
        commit={(text) => edit((d) => setYaml(d, path, text, required), path.join())}
      />
    );
  }
  const files = /(^|_)file$/.test(key) ? objects?.files?.filter((file) => `/${file}`.endsWith(`/${value}`)) : [];
  return (
    <>
      <Typed
        {...common}
        control={value.includes("\n") ? "lines" : "line"}
        suggestions={suggestionsFor(key, objects)}
        commit={set}
      />
      {files?.map((file) => (
        <OpenFile key={file} project={project} path={file} />
      ))}
    </>
  );
}

/** Fields is the form of a map. Given more, the keys that are not in use, required or named as main fold away under that label. */
export function Fields({
  path,
  shape,
  omit = [],
  main = [],
  more,
  ...editing
}: FieldProps & { omit?: string[]; main?: string[]; more?: string }) {
  const rank = (key: string) =>
    main.includes(key) ? main.indexOf(key) : main.length + (shape.required?.includes(key) ? 0 : 1);
  const entries = Object.entries(shape.properties ?? {})
    .filter(([key]) => !omit.includes(key))
    .sort(([a], [b]) => rank(a) - rank(b));
  // Fixed when the form opens, so that a field does not move as it is filled in.
  const [first] = useState(() =>
    entries
      .map(([key]) => key)
      .filter((key) => !more || rank(key) <= main.length || nodeAt(editing.doc, [...path, key])),
  );
  const fields = (wanted: boolean) =>
    entries
      .filter(([key]) => first.includes(key) === wanted)
      .map(([key, field]) => <ValueField key={key} {...editing} path={[...path, key]} shape={field} />);
  return (
    <>
      {fields(true)}
      {more && first.length < entries.length && (
        <Fold label={more} open={first.length === 0}>
          {fields(false)}
        </Fold>
      )}
    </>
  );
}
