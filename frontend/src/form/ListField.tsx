import { Plus, X } from "lucide-react";
import { isMap } from "yaml";
import { t } from "../i18n";
import type { FieldProps } from "./editing";
import { Fields, ValueField } from "./Fields";
import { optionsOf, type Shape } from "./schema";
import { appendItem, itemsAt, nodeAt } from "./yaml";

/** ListField edits a list, with a field or a form for each item. */
export function ListField({ item, path, shape, ...editing }: FieldProps & { item: Shape }) {
  const { root, doc, edit } = editing;
  const name = String(path.at(-1));
  const options = optionsOf(root, item);
  const items = itemsAt(doc, path);
  return (
    <fieldset className="stack close">
      <legend>{name}</legend>
      {items.map((at, i) => (
        // A form remembers which of its fields are folded, so it must not pass to another item.
        <div key={`${i}/${items.length}`} className="item">
          {options && isMap(nodeAt(doc, at)) ? (
            <div className="stack">
              <Fields {...editing} path={at} shape={options} more={t("More options")} />
            </div>
          ) : (
            <ValueField {...editing} path={at} shape={item} label={`${name} ${i + 1}`} required />
          )}
          <button
            type="button"
            className="plain"
            aria-label={t("Remove {0}", `${name} ${i + 1}`)}
            onClick={() => edit((d) => d.deleteIn(items.length > 1 ? at : path))}
          >
            <X />
          </button>
        </div>
      ))}
      <div className="row">
        <small className="grow">{shape.description}</small>
        <button type="button" onClick={() => edit((d) => appendItem(d, path, options ? {} : ""))}>
          <Plus />
          {t("Add")}
        </button>
      </div>
    </fieldset>
  );
}
