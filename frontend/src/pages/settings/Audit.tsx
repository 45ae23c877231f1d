import { useApi } from "../../api/client";
import { t } from "../../i18n";
import { Card, When } from "../../ui/layout";
import { List, usePaging } from "../../ui/Table";

export function Audit({ project }: { project?: string }) {
  const paging = usePaging();
  const query = { cursor: paging.cursor, limit: 50 };
  const whole = useApi("get", "/audit", { params: { query } }, { enabled: !project });
  const part = useApi(
    "get",
    "/projects/{project}/audit",
    { params: { path: { project: project ?? "" }, query } },
    { enabled: !!project },
  );
  return (
    <Card title={t("Audit trail")}>
      <List
        query={project ? part : whole}
        paging={paging}
        empty="None"
        columns={[
          ["Time", (a) => <When at={a.at} />],
          ["User", (a) => a.actor],
          ["Action", (a) => a.action],
          [
            "Path",
            (a) => (
              <code className="clip" title={a.target}>
                {a.target}
              </code>
            ),
          ],
          ["Result", (a) => a.status],
        ]}
      />
    </Card>
  );
}
