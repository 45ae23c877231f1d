import { Plus } from "lucide-react";
import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { onNamed, onProject } from "../../api/project";
import { t } from "../../i18n";
import { Ask, Input, type Answers } from "../../ui/forms";
import { Card, When } from "../../ui/layout";
import { List } from "../../ui/Table";
import { Remove, type InProject } from "./parts";

export function Secrets({ project }: InProject) {
  const edits = useCaller().may("editor", project);
  const secrets = useApi("get", "/projects/{project}/secrets", onProject(project));
  const set = (a: Answers) =>
    api.PUT("/projects/{project}/secrets/{name}", {
      ...onNamed(project, a.text("name")),
      body: { value: a.text("value") },
    });
  const fields = (name?: string) => (
    <>
      <Input label={t("Name")} name="name" required defaultValue={name} readOnly={!!name} />
      <Input
        label={t("Value")}
        name="value"
        type="password"
        autoComplete="new-password"
        required
        hint={t("It cannot be read back.")}
      />
    </>
  );
  return (
    <Card
      title={t("Secrets")}
      actions={
        edits && (
          <Ask label={t("Add")} icon={Plus} verb={t("Save")} act={set}>
            {fields()}
          </Ask>
        )
      }
    >
      <List
        query={secrets}
        rowKey={(s) => s.name}
        empty="None"
        columns={[
          ["Name", (s) => <b>{s.name}</b>],
          ["User", (s) => s.updated_by],
          ["Changed", (s) => <When at={s.updated_at} />],
          [
            null,
            (s) =>
              edits && (
                <>
                  <Ask label={t("Change")} verb={t("Save")} act={set}>
                    {fields(s.name)}
                  </Ask>
                  <Remove
                    name={s.name}
                    act={() => api.DELETE("/projects/{project}/secrets/{name}", onNamed(project, s.name))}
                  />
                </>
              ),
          ],
        ]}
      />
    </Card>
  );
}
