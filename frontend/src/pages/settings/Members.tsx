import { Plus } from "lucide-react";
import { roles, useCaller, type Role } from "../../api/caller";
import { api, useApi, type Schema } from "../../api/client";
import { onNamed } from "../../api/project";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Input, Select, type Answers } from "../../ui/forms";
import { Card } from "../../ui/layout";
import { List } from "../../ui/Table";
import { Remove, unused, type InProject } from "./parts";

export function Members({ project }: InProject) {
  const owns = useCaller().may("owner", project);
  const members = useApi("get", "/projects/{project}/members", { params: { path: { project } } });
  const names = members.data?.items?.map((m) => m.user);
  const give = (user?: string) => async (a: Answers) =>
    api.PUT("/projects/{project}/members/{name}", {
      params: {
        path: { project, name: user ?? unused(a.text("user"), names) },
        query: { role: a.text("role") as Role },
      },
    });
  const fields = (m?: Schema["Member"]) => (
    <>
      {!m && <Input label={t("User")} name="user" required />}
      <Select label={t("Role")} name="role" options={roles} defaultValue={m?.role} />
    </>
  );
  return (
    <Card
      title={t("Members")}
      actions={
        owns && (
          <Ask label="Add" icon={Plus} title={t("New member")} verb="Save" act={give()}>
            {fields()}
          </Ask>
        )
      }
    >
      <List
        query={members}
        rowKey={(m) => m.user}
        empty="None"
        columns={[
          ["User", (m) => <b>{m.user}</b>],
          ["Role", (m) => m.role],
          [
            null,
            (m) =>
              owns && (
                <>
                  <Ask label="Change" of={m.user} verb="Save" act={give(m.user)}>
                    {fields(m)}
                  </Ask>
                  <Remove
                    name={m.user}
                    act={() => api.DELETE("/projects/{project}/members/{name}", onNamed(project, m.user))}
                  />
                </>
              ),
          ],
        ]}
      />
    </Card>
  );
}
