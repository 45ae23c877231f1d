import { Plus } from "lucide-react";
import { roles, useCaller, type Role } from "../../api/caller";
import { api, useApi, type Schema } from "../../api/client";
import { onNamed } from "../../api/project";
import { t } from "../../i18n";
import { Ask, Select, type Answers } from "../../ui/forms";
import { Card } from "../../ui/layout";
import { List } from "../../ui/Table";
import { Name, Remove, type InProject } from "./parts";

export function Members({ project }: InProject) {
  const owns = useCaller().may("owner", project);
  const members = useApi("get", "/projects/{project}/members", { params: { path: { project } } });
  const give = (a: Answers) =>
    api.PUT("/projects/{project}/members/{name}", {
      params: { path: { project, name: a.text("user") }, query: { role: a.text("role") as Role } },
    });
  const fields = (m?: Schema["Member"]) => (
    <>
      <Name label={t("User")} name="user" of={m?.user} taken={members.data?.items?.map((member) => member.user)} />
      <Select label={t("Role")} name="role" options={roles} defaultValue={m?.role} />
    </>
  );
  return (
    <Card
      title={t("Members")}
      actions={
        owns && (
          <Ask label={t("Add")} icon={Plus} verb={t("Save")} act={give}>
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
                  <Ask label={t("Change")} verb={t("Save")} act={give}>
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
