import { Plus } from "lucide-react";
import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { onNamed, onProject } from "../../api/project";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import type { Answers } from "../../ui/forms";
import { Card } from "../../ui/layout";
import { List } from "../../ui/Table";
import { Remove, type InProject } from "./parts";
import { newProjectOf, ProjectName } from "./ProjectName";

/** Grants lists the other projects that may call this one's pipelines, or wait for them. */
export function Grants({ project }: InProject) {
  const owns = useCaller().may("owner", project);
  const grants = useApi("get", "/projects/{project}/grants", onProject(project));
  const grant = (a: Answers) =>
    api.PUT("/projects/{project}/grants/{name}", {
      params: { path: { project, name: a.text("project") }, query: newProjectOf(a) },
    });
  return (
    <Card
      title={t("Projects that may use its pipelines")}
      actions={
        owns && (
          <Ask label="Grant" icon={Plus} act={grant}>
            <ProjectName label={t("Project")} required but={project} />
          </Ask>
        )
      }
    >
      <List
        query={grants}
        rowKey={String}
        empty="None"
        columns={[
          ["Project", (name) => <b>{name}</b>],
          [
            null,
            (name) =>
              owns && (
                <Remove
                  name={name}
                  act={() => api.DELETE("/projects/{project}/grants/{name}", onNamed(project, name))}
                />
              ),
          ],
        ]}
      />
    </Card>
  );
}
