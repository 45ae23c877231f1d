import { Plus } from "lucide-react";
import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { onNamed, onProject } from "../../api/project";
import { t } from "../../i18n";
import { Ask, Field, type Answers } from "../../ui/forms";
import { Card, When } from "../../ui/layout";
import { List } from "../../ui/Table";
import { Name, Remove, type InProject } from "./parts";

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
      <Name label={t("Name")} name="name" of={name} taken={secrets.data?.items?.map((s) => s.name)} />
      {/* A password field would turn a private key's line breaks into spaces. */}
      <Field label={t("Value")} hint={t("It cannot be read back.")}>
        <textarea className="masked" name="value" rows={3} required autoComplete="off" spellCheck={false} />
      </Field>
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
