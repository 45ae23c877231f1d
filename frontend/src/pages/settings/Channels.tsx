import { isMap, isSeq, type Document, type Node } from "yaml";
import type { FieldProps } from "../../form/editing";
import { AddRow, RemoveRow } from "../../form/rows";
import { Typed } from "../../form/Typed";
import { appendItem, listAt, nodeAt, setList, setText, textOf } from "../../form/yaml";
import { t } from "../../i18n";
import { Select } from "../../ui/forms";

const kinds = ["email", "webhook", "slack", "dingtalk", "feishu", "wecom"];
const signed = ["webhook", "dingtalk", "feishu"];

/** channelsOf gives the kind of each channel of an alert group, which may be written without a list if it has one. */
export const channelsOf = (group?: Node) =>
  (isSeq(group) ? group.items : group ? [group] : []).map(
    (item) => kinds.find((kind) => isMap(item) && item.has(kind)) ?? "email",
  );

/** Channels is the form of an alert group. */
export function Channels({ doc, edit, path }: FieldProps) {
  const group = nodeAt(doc, path);
  const channels = channelsOf(group);
  const at = (i: number) => (isSeq(group) ? [...path, i] : path);
  const setAddress = (d: Document, i: number, kind: string, text: string) => {
    const addresses = text.match(/[^\s,;，]+/g) ?? [];
    if (kind === "email" && addresses.length > 0) setList(d, [...at(i), kind], addresses);
    else d.setIn([...at(i), kind], d.createNode(text));
  };
  const add = () => edit((d) => appendItem(d, path, { email: "" }));
  return (
    <>
      {channels.map((kind, i) => (
        <fieldset key={`${i}/${kind}`} className="channel">
          <Select
            label={t("Type")}
            options={kinds}
            value={kind}
            onChange={(e) => edit((d) => d.setIn(at(i), d.createNode({ [e.target.value]: "" })))}
          />
          <div className="stack close">
            <Typed
              label={t("Address")}
              control="line"
              value={listAt(doc, [...at(i), kind]).join(", ")}
              commit={(text) => edit((d) => setAddress(d, i, kind, text))}
            />
            {signed.includes(kind) && (
              <Typed
                label={t("Signing key")}
                control="line"
                value={textOf(nodeAt(doc, [...at(i), "secret"]))}
                commit={(text) => edit((d) => setText(d, [...at(i), "secret"], text))}
              />
            )}
          </div>
          <RemoveRow name={kind} disabled={channels.length === 1} onClick={() => edit((d) => d.deleteIn(at(i)))} />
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
