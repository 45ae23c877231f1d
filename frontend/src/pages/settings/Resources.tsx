import { Plus } from "lucide-react";
import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { onProject } from "../../api/project";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Check, Input, type Answers } from "../../ui/forms";
import { Card, When } from "../../ui/layout";
import { List } from "../../ui/Table";
import { asBytes, fileName, Remove, unused, type InProject } from "./parts";

export function Resources({ project }: InProject) {
  const edits = useCaller().may("editor", project);
  const uploads = useApi("get", "/projects/{project}/uploads", onProject(project));
  const at = (path: string) => ({ params: { path: { project }, query: { path } } });
  const upload = async (a: Answers) => {
    const taken = a.flag("replace") ? [] : uploads.data?.items?.map((u) => u.path);
    await api.PUT("/projects/{project}/uploads", {
      ...at(unused(a.optional("path") ?? fileName(a), taken)),
      ...asBytes(a),
    });
  };
  return (
    <Card
      title={t("Resources")}
      actions={
        edits && (
          <Ask label="Upload" icon={Plus} act={upload}>
            <Input label={t("File")} name="file" type="file" required />
            <Input label={t("Path")} name="path" hint={t("By default, the file's name.")} />
            <Check label={t("Replace a file of the same path")} name="replace" />
          </Ask>
        )
      }
    >
      <List
        query={uploads}
        rowKey={(u) => u.path}
        empty="None"
        columns={[
          ["Path", (u) => <code>{u.path}</code>],
          ["Bytes", (u) => u.size.toLocaleString()],
          ["User", (u) => u.actor],
          ["Changed", (u) => <When at={u.updated} />],
          [
            null,
            (u) => edits && <Remove name={u.path} act={() => api.DELETE("/projects/{project}/uploads", at(u.path))} />,
          ],
        ]}
      />
    </Card>
  );
}
