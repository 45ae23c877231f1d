import { Plus } from "lucide-react";
import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { onNamed, onProject } from "../../api/project";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Field, Input, type Answers } from "../../ui/forms";
import { Card, When } from "../../ui/layout";
import { List } from "../../ui/Table";
import { Remove, unused, type InProject } from "./parts";

export function Secrets({ project }: InProject) {
  const edits = useCaller().may("editor", project);
  const secrets = useApi("get", "/projects/{project}/secrets", onProject(project));
  const names = secrets.data?.items?.map((s) => s.name);
  const set = (name?: string) => async (a: Answers) =>
    api.PUT("/projects/{project}/secrets/{name}", {
      ...onNamed(project, name ?? unused(a.text("name"), names)),
      body: { value: a.text("value") },
    });
  const fields = (name?: string) => (
    <>
      {!name && <Input label={t("Name")} name="name" required />}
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
          <Ask label="Add" icon={Plus} title={t("New secret")} verb="Save" act={set()}>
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
          [
            "Name",
            (s) => (
              <span className="row">
                <b>{s.name}</b>
                {s.name.startsWith("sealed-") && <span className="tag">{t("Typed into the settings")}</span>}
              </span>
            ),
          ],
          ["User", (s) => s.updated_by],
          ["Changed", (s) => <When at={s.updated_at} />],
          [
            null,
            (s) =>
              edits && (
                <>
                  <Ask label="Change" of={s.name} verb="Save" act={set(s.name)}>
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
