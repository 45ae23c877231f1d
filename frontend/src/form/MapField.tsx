import { useState } from "react";
import { t } from "../i18n";
import { Check } from "../ui/forms";
import { isNull } from "./aliases";
import { Caption } from "./Caption";
import type { FieldProps } from "./editing";
import { AddRow, RemoveRow } from "./rows";
import { keysAt, nodeAt, removeAt, renameKey, setText, setYaml, textOf } from "./yaml";

/** MapField edits a map of names to plain values, a row for each. */
export function MapField({ doc, edit, path, shape }: FieldProps) {
  const names = keysAt(doc, path);
  const add = () => {
    let name = "name";
    for (let n = 2; names.includes(name); n++) name = `name_${n}`;
    edit((d) => setText(d, [...path, name], "value"));
  };
  const key = String(path.at(-1));
  // An inherited entry moves up in its map once it is changed, which must not move its field from under the cursor.
  const [order, setOrder] = useState(names);
  const gone = order.filter((name) => !names.includes(name));
  const added = names.filter((name) => !order.includes(name));
  if (gone.length + added.length > 0) setOrder(names);
  return (
    <fieldset className="stack close" aria-label={key}>
      <legend>
        <Caption name={key} />
      </legend>
      {order.map((name, row) => {
        const at = [...path, name];
        return (
          <div key={row} className="entry">
            <input
              key={name}
              aria-label={t("Name")}
              defaultValue={name}
              onBlur={({ target }) => {
                const next = target.value.trim();
                if (next && !names.includes(next)) edit((d) => renameKey(d, at, next));
                else target.value = name;
              }}
            />
            <input
              aria-label={t("Value")}
              placeholder={isNull(nodeAt(doc, at)) ? t("No value") : undefined}
              value={textOf(nodeAt(doc, at))}
              onChange={({ target: { value } }) => edit((d) => setText(d, at, value, true), at.join())}
            />
            {path.join() === "params" && (
              <Check
                label={t("Required")}
                checked={isNull(nodeAt(doc, at))}
                onChange={({ target }) => edit((d) => setYaml(d, at, target.checked ? "null" : '""'))}
              />
            )}
            <RemoveRow name={name} onClick={() => edit((d) => removeAt(d, names.length > 1 ? at : path))} />
          </div>
        );
      })}
      <AddRow hint={shape.description} onClick={add} />
    </fieldset>
  );
}
