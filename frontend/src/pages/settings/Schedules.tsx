import { useObjects } from "../../api/project";
import { Defined, written } from "./Defined";
import type { InProject } from "./parts";
import { usual, writeCron } from "../../form/cron";
import { ScheduleFields } from "../../form/ScheduleFields";

export function Schedules({ project }: InProject) {
  return (
    <Defined
      project={project}
      section="schedules"
      title="Schedules"
      about="Schedules that pipelines share by name."
      names={useObjects(project).data?.schedules}
      blank={{ cron: writeCron(usual) }}
      Form={ScheduleFields}
      columns={[
        ["Schedule", written("cron")],
        ["Time zone", written("timezone")],
        ["Calendar", written("calendar")],
      ]}
    />
  );
}
