import { useRef, useState } from "react";
import { flushSync } from "react-dom";
import { isMap, isScalar } from "yaml";
import { t } from "../i18n";
import { Caption } from "./Caption";
import type { FieldProps } from "./editing";
import { Fields, ValueField } from "./Fields";
import { AddRow, RemoveRow } from "./rows";
import { formsOf, optionsOf, type Shape } from "./schema";
import { appendItem, itemsAt, keysAt, nodeAt, removeAt, setText, type Path } from "./yaml";

const commonRules = ["not_null", "unique", "range", "allowed", "row_count", "condition"];

/** Item is the form of one item. A new rule of a check begins with the common kinds in view. */
function Item(props: FieldProps) {
  const { doc, path } = props;
  const [main] = useState(path.at(-2) === "rules" && keysAt(doc, path).length === 0 ? commonRules : []);
  return <Fields {...props} main={main} more={t("More options")} />;
}

/** ListField edits a list, with a field or a form for each item. It leaves the file with its last item, unless it is required. */
export function ListField({
  item,
  required,
  path,
  shape,
  ...editing
}: FieldProps & { item: Shape; required?: boolean }) {
  const { root, doc, edit } = editing;
  const box = useRef<HTMLFieldSetElement>(null);
  const name = String(path.at(-1));
  const options = optionsOf(root, item);
  const short = formsOf(root, item).find((form) => form.type?.includes("string"));
  const items = itemsAt(doc, path);
  const focus = (selector: string) => box.current?.querySelector<HTMLElement>(`:scope > ${selector}`)?.focus();
  const add = () => {
    flushSync(() => edit((d) => appendItem(d, path, options ? {} : "")));
    focus(":nth-last-child(2) :is(input, select, button)");
  };
  const remove = (at: Path) => {
    edit((d) => (items.length > 1 ? removeAt(d, at) : setText(d, path, "", required)));
    focus(":last-child button");
  };
  return (
    <fieldset ref={box} className="stack close" aria-label={name}>
      <legend>
        <Caption name={name} />
      </legend>
      {items.map((at, i) => {
        const [node, label] = [nodeAt(doc, at), `${name} ${i + 1}`];
        return (
          // A form remembers which of its fields are folded, so it must not pass to another item.
          <div key={`${i}/${items.length}`} className="item">
            {options && isMap(node) ? (
              <div className="stack">
                <Item {...editing} path={at} shape={options} />
              </div>
            ) : (
              <ValueField {...editing} path={at} shape={(isScalar(node) && short) || item} label={label} required />
            )}
            <RemoveRow name={label} onClick={() => remove(at)} />
          </div>
        );
      })}
      <AddRow hint={shape.description} onClick={add} />
    </fieldset>
  );
}
