import { useCaller } from "../../api/caller";
import { api } from "../../api/client";
import { onNamed, useObjects } from "../../api/project";
import { t } from "../../i18n";
import { Defined, written } from "./Defined";
import { Test, type InProject } from "./parts";

export function Connections({ project }: InProject) {
  const edits = useCaller().may("editor", project);
  const objects = useObjects(project).data;
  const test = async (name: string) => {
    const { data } = await api.POST("/projects/{project}/connections/{name}/test", onNamed(project, name));
    if (data?.error) throw new Error(data.error);
    return data?.answer ?? t("Succeeded");
  };

  return (
    <Defined
      project={project}
      section="connections"
      title="Connections"
      about="Databases and other services. A password in a URL is moved into the secret store."
      names={objects?.connections}
      columns={[
        ["Address", written("url")],
        ["Result", ({ name }) => edits && <Test project={project} run={() => test(name)} />],
      ]}
    />
  );
}
