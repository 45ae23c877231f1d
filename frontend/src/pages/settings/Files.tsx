import { Plus } from "lucide-react";
import { useCaller } from "../../api/caller";
import { api } from "../../api/client";
import { useObjects } from "../../api/project";
import { FileEditor } from "../../code/FileEditor";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Input } from "../../ui/forms";
import { Card } from "../../ui/layout";
import { useView } from "../../ui/links";
import { Remove, type InProject } from "./parts";

export function Files({ project }: InProject) {
  const [{ file = "project.yaml" }, change] = useView();
  const edits = useCaller().may("editor", project);
  const files = useObjects(project).data?.files ?? [];
  const remove = async () => {
    await api.DELETE("/projects/{project}/file", { params: { path: { project }, query: { path: file } } });
    change({ file: undefined });
  };
  return (
    <Card
      title={t("Files")}
      about={t("The project's settings and scripts, which are versioned with its pipelines.")}
      actions={
        <>
          <select aria-label={t("File")} value={file} onChange={(e) => change({ file: e.target.value }, false)}>
            {[...new Set([...files, file])].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          {edits && files.includes(file) && file !== "project.yaml" && (
            <Remove name={file} note="A task that opens the file only as it runs will fail from now on." act={remove} />
          )}
          {edits && (
            <Ask
              label="New file"
              verb="Open the editor"
              icon={Plus}
              act={async (a) => change({ file: a.text("path").trim() }, false)}
            >
              <Input label={t("Path")} name="path" placeholder="sql/load.sql" required />
            </Ask>
          )}
        </>
      }
    >
      <FileEditor key={file} project={project} path={file} />
    </Card>
  );
}
