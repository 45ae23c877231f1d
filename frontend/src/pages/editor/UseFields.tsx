import { Caption } from "../../form/Caption";
import { ValueField } from "../../form/Fields";
import type { FieldProps } from "../../form/editing";
import { nodeAt, setText, textOf } from "../../form/yaml";
import { t } from "../../i18n";
import { Select } from "../../ui/forms";

/** UseFields chooses a template, and gives it arguments. */
export function UseFields({ path, shape, ...editing }: FieldProps) {
  const { objects, doc, edit } = editing;
  const template = textOf(nodeAt(doc, [...path, "use"]));
  const templates = objects?.templates ?? {};
  return (
    <>
      <Select
        label="use"
        caption={<Caption name="use" />}
        hint={shape.properties?.use?.description}
        options={[...new Set([...Object.keys(templates), template])]}
        value={template}
        onChange={(e) => edit((d) => setText(d, [...path, "use"], e.target.value, true))}
      />
      <ValueField {...editing} path={[...path, "with"]} shape={shape.properties?.with ?? {}} />
      {!!templates[template]?.length && <small>{t("Its arguments: {0}.", templates[template].join(", "))}</small>}
    </>
  );
}
