import { useCaller } from "../../api/caller";
import { api, live, useApi } from "../../api/client";
import { t } from "../../i18n";
import { Act } from "../../ui/buttons";
import { Card, When } from "../../ui/layout";
import { List } from "../../ui/Table";

export function Workers() {
  const { admin } = useCaller();
  const workers = useApi("get", "/workers", {}, live);
  return (
    <Card title={t("Workers")}>
      <List
        query={workers}
        rowKey={(w) => w.id}
        empty="None"
        columns={[
          ["Name", (w) => <b>{w.name}</b>],
          [
            "State",
            (w) => (
              <span className={`badge ${!w.live ? "bad" : w.draining ? "warn" : "good"}`}>
                {t(!w.live ? "Offline" : w.draining ? "Draining" : "Online")}
              </span>
            ),
          ],
          ["Worker groups", (w) => w.groups?.join(", ")],
          ["Running", (w) => w.running],
          ["Slots", (w) => w.slots],
          ["Last contact", (w) => <When at={w.last_contact} />],
          [
            null,
            (w) =>
              admin &&
              w.live && (
                <Act
                  label={w.draining ? "Resume" : "Drain"}
                  act={() =>
                    api.POST(`/workers/{id}/${w.draining ? "resume" : "drain"}`, { params: { path: { id: w.id } } })
                  }
                />
              ),
          ],
        ]}
      />
    </Card>
  );
}
