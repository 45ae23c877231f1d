import { isSeq, type Document, type Node } from "yaml";
import { keyOf, pairsOf, resolved } from "../../form/aliases";
import type { FieldProps } from "../../form/editing";
import { AddRow, RemoveRow } from "../../form/rows";
import { Typed } from "../../form/Typed";
import {
  appendItem,
  itemsAt,
  listAt,
  nodeAt,
  removeAt,
  setList,
  setText,
  setValue,
  textOf,
  type Path,
} from "../../form/yaml";
import { t } from "../../i18n";
import { Select } from "../../ui/forms";

const kinds = ["email", "webhook", "slack", "dingtalk", "feishu", "wecom"];
const signed = ["webhook", "dingtalk", "feishu"];

const kindOf = (channel: unknown) =>
  kinds.find((kind) => pairsOf(resolved(channel)).some((pair) => keyOf(pair) === kind)) ?? "email";

/** channelsOf gives the kind of each channel of an alert group, which may be written without a list if it has one. */
export const channelsOf = (group?: Node) => (isSeq(group) ? group.items : group ? [group] : []).map(kindOf);

/** Channels is the form of an alert group. */
export function Channels({ doc, edit, path }: FieldProps) {
  const channels = itemsAt(doc, path).map((at) => ({ at, kind: kindOf(nodeAt(doc, at)) }));
  const setAddress = (d: Document, at: Path, kind: string, text: string) => {
    const addresses = text.match(/[^\s,;，]+/g) ?? [];
    if (kind === "email" && addresses.length > 0) setList(d, [...at, kind], addresses);
    else setText(d, [...at, kind], text, true);
  };
  const add = () => edit((d) => appendItem(d, path, { email: "" }));
  return (
    <>
      {channels.map(({ at, kind }, i) => (
        <fieldset key={`${i}/${kind}`} className="channel">
          <Select
            label={t("Type")}
            options={kinds}
            value={kind}
            onChange={(e) => edit((d) => setValue(d, at, { [e.target.value]: "" }))}
          />
          <div className="stack close">
            <Typed
              label={t("Address")}
              control="line"
              value={listAt(doc, [...at, kind]).join(", ")}
              commit={(text) => edit((d) => setAddress(d, at, kind, text), at.join())}
            />
            {signed.includes(kind) && (
              <Typed
                secret
                label={t("Signing key")}
                control="line"
                value={textOf(nodeAt(doc, [...at, "secret"]))}
                commit={(text) => edit((d) => setText(d, [...at, "secret"], text), `${at}/secret`)}
              />
            )}
          </div>
          <RemoveRow name={kind} disabled={channels.length === 1} onClick={() => edit((d) => removeAt(d, at))} />
        </fieldset>
      ))}
      <AddRow
        label="Add a channel"
        hint={t("Viewers can read these. Keep keys in secrets, and write ${secret:name}.")}
        onClick={add}
      />
    </>
  );
}
