import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { api, live, useApi } from "../../api/client";
import { onNamed, useObjects } from "../../api/project";
import { t } from "../../i18n";
import { Card, When } from "../../ui/layout";
import { runLink } from "../../ui/links";
import { State } from "../../ui/State";
import { List, usePaging } from "../../ui/Table";
import { Defined } from "./Defined";
import { Test, type InProject } from "./parts";
import { Channels, channelsOf } from "./Channels";

export function Alerts({ project }: InProject) {
  const operates = useCaller().may("operator", project);
  const paging = usePaging();
  const objects = useObjects(project).data;
  const alerts = useApi("get", "/alerts", { params: { query: { project, cursor: paging.cursor } } }, live);
  const test = async (name: string) => {
    const { data } = await api.POST("/projects/{project}/alert-groups/{name}/test", onNamed(project, name));
    const failures = data?.items?.filter((c) => c.error).map((c) => `${c.channel}: ${c.error}`);
    if (failures?.length) throw new Error(failures.join("\n"));
    return t("Succeeded");
  };
  return (
    <>
      <Defined
        project={project}
        section="alert_groups"
        title="Alert groups"
        about="Where alerts go: mail, a webhook or a chat service."
        names={objects?.alert_groups}
        blank={[{ email: "" }]}
        Form={Channels}
        columns={[
          ["Channels", ({ node }) => channelsOf(node).join(", ")],
          ["Result", ({ name }) => operates && <Test project={project} run={() => test(name)} />],
        ]}
      />
      <Card title={t("Alerts")}>
        <List
          query={alerts}
          paging={paging}
          empty="None"
          columns={[
            ["Time", (a) => <When at={a.message.at} />],
            [
              "What",
              ({ message: m, error }) => (
                <>
                  {m.run ? <Link href={runLink(m.run, m.task)}>{m.title}</Link> : m.title}
                  <div>
                    <small>{error}</small>
                  </div>
                </>
              ),
            ],
            ["Alert group", (a) => a.group && `${a.group} (${a.channel})`],
            ["Result", (a) => <State state={a.state} />],
          ]}
        />
      </Card>
    </>
  );
}
