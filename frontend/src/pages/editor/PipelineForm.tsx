import type { Editing } from "../../form/editing";
import { Fields, ValueField } from "../../form/Fields";
import { PipelineSchedule } from "../../form/ScheduleFields";
import { t } from "../../i18n";

export function PipelineForm(editing: Editing) {
  const { root } = editing;
  return (
    <>
      <ValueField {...editing} path={["description"]} shape={root.properties?.description ?? {}} />
      <PipelineSchedule {...editing} path={["schedule"]} shape={root.properties?.schedule ?? {}} />
      <Fields
        {...editing}
        path={[]}
        shape={root}
        omit={["$schema", "name", "tasks", "description", "schedule"]}
        main={["params"]}
        more={t("More options")}
      />
    </>
  );
}
