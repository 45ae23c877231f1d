import { useObjects } from "../../api/project";
import { Defined, written } from "./Defined";
import type { InProject } from "./parts";

export function Environments({ project }: InProject) {
  return (
    <Defined
      project={project}
      section="environments"
      title="Environments"
      about="Variables and set-up commands for the processes of tasks."
      names={useObjects(project).data?.environments}
      columns={[
        ["Variables", written("env")],
        ["Set-up", written("setup")],
      ]}
    />
  );
}
