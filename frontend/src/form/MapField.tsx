import { isMap, isScalar, type Document } from "yaml";
import { t } from "../i18n";
import type { FieldProps } from "./editing";
import { AddRow, RemoveRow } from "./rows";
import { nodeAt, retype, setText, textOf } from "./yaml";

/** MapField edits a map of names to plain values, a row for each. */
export function MapField({ doc, edit, path, shape }: FieldProps) {
  const pairsOf = (d: Document) => {
    const node = nodeAt(d, path);
    return isMap(node) ? node.items : [];
  };
  const pairs = pairsOf(doc);
  const names = pairs.map((pair) => textOf(pair.key));
  const set = (row: number, part: "key" | "value", text: string) =>
    edit(
      (d) => {
        const pair = pairsOf(d)[row];
        if (isScalar(pair?.[part])) retype(pair[part], text);
        else if (pair) pair[part] = d.createNode(text);
      },
      [...path, row, part].join(),
    );
  const add = () => {
    let name = "name";
    for (let n = 2; names.includes(name); n++) name = `name_${n}`;
    edit((d) => setText(d, [...path, name], "value"));
  };
  return (
    <fieldset className="stack close">
      <legend>{path.at(-1)}</legend>
      {pairs.map((pair, row) => (
        <div key={row} className="entry">
          <input
            key={names[row]}
            aria-label={t("Name")}
            defaultValue={names[row]}
            onBlur={({ target }) => {
              const name = target.value.trim();
              if (name && !names.includes(name)) set(row, "key", name);
              else target.value = names[row] ?? "";
            }}
          />
          <input
            aria-label={t("Value")}
            value={textOf(pair.value)}
            onChange={(e) => set(row, "value", e.target.value)}
          />
          <RemoveRow
            name={textOf(pair.key)}
            onClick={() => edit((d) => d.deleteIn(pairs.length > 1 ? [...path, textOf(pair.key)] : path))}
          />
        </div>
      ))}
      <AddRow hint={shape.description} onClick={add} />
    </fieldset>
  );
}
