import { useState } from "react";
import { isCollection, isMap, isScalar } from "yaml";
import { t } from "../i18n";
import { Select } from "../ui/forms";
import { Fold } from "../ui/layout";
import { isNull, pairsOf, resolved } from "./aliases";
import { Caption } from "./Caption";
import { Choice } from "./Choice";
import { languageAt, namesFor, suggestionsFor, type Editing, type FieldProps } from "./editing";
import { ListField } from "./ListField";
import { MapField } from "./MapField";
import { OpenFile } from "./OpenFile";
import { formsOf, optionsOf, typesOf } from "./schema";
import { parse } from "./source";
import { Typed } from "./Typed";
import { keysAt, nodeAt, removeAt, setText, setYaml, textOf, writeOut, yamlOf } from "./yaml";

const scripts = ["shell", "cmd", "python", "setup", "script", "sql", "query", "before", "after", "body"];

/** What says where each end of a copy is. Its many other options fold away. */
const copyOptions = ["connection", "table", "mode", "where", "query", "file", "url"];

/** Group is a map of options within a form. It leaves the file when its last option does. */
function Group({ hint, open, ...props }: FieldProps & { hint?: string; open?: boolean }) {
  const { doc, path } = props;
  const edit: Editing["edit"] = (change, merge) =>
    props.edit((d) => {
      change(d);
      if (isMap(nodeAt(d, path)) && keysAt(d, path).length === 0) removeAt(d, path);
    }, merge);
  const key = String(path.at(-1));
  const folded = path.at(-2) === "copy" && { main: copyOptions, more: t("More options of {0}", key) };
  return (
    <Fold group label={<Caption name={key} />} hint={hint} open={open || !!nodeAt(doc, path)}>
      <Fields {...props} {...folded} edit={edit} />
    </Fold>
  );
}

type ValueProps = FieldProps & { required?: boolean; label?: string };

/** Short is a value that has a short form, such as a timeout. Its other options come on request. */
function Short({ required, label, ...props }: ValueProps) {
  const { root, doc, path, shape } = props;
  const [long, setLong] = useState(false);
  if (!long && isMap(nodeAt(doc, path))) setLong(true);
  const options = optionsOf(root, shape) ?? {};
  if (long) return <Group {...props} shape={options} hint={shape.description} open />;
  const main = { ...options.properties?.[options["x-shorthand"] ?? ""], description: shape.description };
  return (
    <div className="short">
      <ValueField {...props} {...{ required, label }} shape={main} />
      <button type="button" className="plain" onClick={() => setLong(true)}>
        {t("More options of {0}", label ?? String(path.at(-1)))}
      </button>
    </div>
  );
}

/** Script is a box of code, unless the page shows that script in a larger one. */
function Script({
  enlarge,
  ...props
}: Parameters<typeof Typed>[0] & { enlarge?: { open: boolean; show: () => void } }) {
  if (enlarge?.open) return null;
  return (
    <div className="short">
      <Typed {...props} />
      {enlarge && (
        <button type="button" className="plain" onClick={enlarge.show}>
          {t("Open in the large editor")}
        </button>
      )}
    </div>
  );
}

/** Line is a text. A box that had several lines stays one, so that it keeps the focus as they are deleted. */
function Line(props: Omit<Parameters<typeof Typed>[0], "control">) {
  const [tall, setTall] = useState(false);
  if (!tall && props.value.includes("\n")) setTall(true);
  return <Typed {...props} control={tall ? "lines" : "line"} />;
}

/** ValueField chooses a control from the schema and from what is written now. What has no simple control is edited as YAML. */
export function ValueField({ required, label: caption, ...props }: ValueProps) {
  const { project, objects, root, doc, edit, path, shape, script } = props;
  const own = String(path.findLast((part) => typeof part === "string"));
  const label = caption ?? own;
  const key = label === "script" || label === "file" ? label : own; // as when a task's type is written short
  const written = nodeAt(doc, path);
  const node = isNull(written) ? undefined : written;
  const value = textOf(node);
  const forms = formsOf(root, shape);
  const types = typesOf(root, shape);
  const commit = (text: string) => edit((d) => setText(d, path, text, required), path.join());
  const common = { label, hint: shape.description, value, commit };
  // Once a value is edited as YAML it stays so, whatever its text means on the way.
  const [asYaml, setAsYaml] = useState(false);
  const yaml = (
    <Typed
      label={label}
      hint={`${shape.description ?? ""} ${t("Written as YAML.")}`}
      control="lines"
      value={yamlOf(node)}
      check={(text) => parse(text).errors[0]?.message.split("\n")[0]}
      commit={(text) => {
        setAsYaml(true);
        edit((d) => setYaml(d, path, text, required), path.join());
      }}
    />
  );
  if (asYaml) return yaml;

  const [form] = forms;
  const choices = form?.enum ?? (form?.type?.join() === "boolean" ? ["true", "false"] : undefined);
  if (choices && !isCollection(node))
    return (
      <Select
        {...{ label, value }}
        caption={<Caption name={label} />}
        hint={shape.description}
        options={[...new Set(["", ...choices, value])]}
        onChange={(e) => commit(e.target.value)}
      />
    );
  if (form?.["x-shorthand"]) return <Short {...props} {...{ required, label }} />;
  const language = languageAt(path);
  if (scripts.includes(key) && (language || key !== "after") && !isCollection(node) && form?.type?.includes("string")) {
    const enlarge = script?.path.join() === path.join() ? script : undefined;
    return <Script {...common} control="code" {...{ language, enlarge }} vocabulary={script?.vocabulary} />;
  }
  if (form && (!node || isMap(node))) {
    if (form.properties) return <Group {...props} shape={form} hint={shape.description} />;
    const plain = form.additionalProperties && !typesOf(root, form.additionalProperties).includes("array");
    const oneLine = (value: unknown) => !isCollection(resolved(value)) && !textOf(value).includes("\n");
    if (plain && pairsOf(node).every((pair) => oneLine(pair.value))) return <MapField {...props} />;
  }
  const item = forms.find((f) => f.items)?.items;
  if (item) return <ListField {...props} item={item} required={required} />;
  if (types.includes("array") || types.includes("object") || types.length === 0 || (node && !isScalar(node)))
    return yaml;
  const names = namesFor(path, objects);
  if (names) return <Choice {...common} names={names} />;
  const files = /(^|_)file$/.test(key) ? objects?.files?.filter((file) => `/${file}`.endsWith(`/${value}`)) : [];
  return (
    <>
      <Line {...common} secret={props.secret && key === "url"} suggestions={suggestionsFor(key, objects)} />
      {files?.map((file) => (
        <OpenFile key={file} project={project} path={file} script={script} />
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
  const shorthand = shape["x-shorthand"];
  const rank = (key: string) =>
    main.includes(key) ? main.indexOf(key) : main.length + (shape.required?.includes(key) || key === shorthand ? 0 : 1);
  const entries = Object.entries(shape.properties ?? {})
    .filter(([key]) => !omit.includes(key))
    .sort(([a], [b]) => rank(a) - rank(b));
  // Fixed when the form opens, so that a field does not move as it is filled in.
  const [first] = useState(() =>
    entries
      .map(([key]) => key)
      .filter((key) => !more || rank(key) <= main.length || nodeAt(editing.doc, [...path, key])),
  );
  // A value that is written short stays so until it gets a second option.
  const node = nodeAt(editing.doc, path);
  const isShort = !!node && !isMap(node) && !isNull(node);
  const edit: Editing["edit"] = (change, merge) =>
    editing.edit((d) => {
      if (shorthand) writeOut(d, path, shorthand);
      change(d);
    }, merge);
  const fields = (wanted: boolean) =>
    entries
      .filter(([key]) => first.includes(key) === wanted)
      .map(([key, field]) =>
        isShort && key === shorthand ? (
          <ValueField key={key} {...editing} path={path} shape={field} label={key} required />
        ) : (
          <ValueField key={key} {...editing} edit={edit} path={[...path, key]} shape={field} />
        ),
      );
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
