import { useObjects } from "../../api/project";
import { Defined, written } from "./Defined";
import type { InProject } from "./parts";

export function Repositories({ project }: InProject) {
  return (
    <Defined
      project={project}
      section="repositories"
      title="Repositories"
      about="Git repositories that tasks take files from."
      names={useObjects(project).data?.repositories}
      columns={[
        ["Address", written("url")],
        ["Version", written("ref")],
      ]}
    />
  );
}
