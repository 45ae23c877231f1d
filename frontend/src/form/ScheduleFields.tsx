import { isMap } from "yaml";
import { useApi } from "../api/client";
import type { paths } from "../api/schema";
import { t } from "../i18n";
import { Loaded } from "../ui/feedback";
import { inZone } from "../ui/format";
import { useSettled } from "../ui/useSettled";
import { usual, writeCron } from "./cron";
import { CronBuilder } from "./CronBuilder";
import type { FieldProps } from "./editing";
import { Fields } from "./Fields";
import { optionsOf } from "./schema";
import { nodeAt, setText, textOf } from "./yaml";

type Trial = NonNullable<paths["/projects/{project}/ticks"]["get"]["parameters"]["query"]>;

/** NextTicks asks the server, so that the times shown are those that would fire. */
function NextTicks({ project, doc, path }: FieldProps) {
  const at = (...keys: string[]) => textOf(nodeAt(doc, [...path, ...keys]));
  const trial: Trial = {
    schedule: at(),
    cron: at("cron"),
    timezone: at("timezone"),
    calendar: at("calendar"),
    day_start: at("day_start"),
    from: at("from"),
    until: at("until"),
    pipeline_timezone: textOf(nodeAt(doc, ["timezone"])),
  };
  const query = JSON.parse(useSettled(JSON.stringify(trial))) as Trial;
  const ticks = useApi(
    "get",
    "/projects/{project}/ticks",
    { params: { path: { project }, query } },
    { placeholderData: (before) => before },
  );
  return (
    <section className="ticks" aria-label={t("Next fire times")}>
      <h3>{t("Next fire times")}</h3>
      <Loaded query={ticks}>
        {({ items }) => (items?.length ? items.map(({ time }) => <time key={time}>{inZone(time)}</time>) : t("None"))}
      </Loaded>
    </section>
  );
}

/** ScheduleFields is the form of a schedule that is written out. */
export function ScheduleFields(props: FieldProps) {
  const { root, doc, edit, path, shape } = props;
  const cron = [...path, "cron"];
  return (
    <>
      <CronBuilder cron={textOf(nodeAt(doc, cron))} set={(text) => edit((d) => setText(d, cron, text), cron.join())} />
      <NextTicks {...props} />
      <Fields
        {...props}
        shape={optionsOf(root, shape) ?? {}}
        omit={["cron"]}
        main={["timezone", "calendar"]}
        more={t("More options of {0}", "schedule")}
      />
    </>
  );
}

/** No schedule's name has a space. */
const own = " ";

/** PipelineSchedule chooses between no schedule, one of the project's, and one of the pipeline's own. */
export function PipelineSchedule(props: FieldProps) {
  const { objects, doc, edit, path } = props;
  const node = nodeAt(doc, path);
  const choice = isMap(node) ? own : textOf(node);
  const choose = (next: string) =>
    edit((d) => (next === own ? setText(d, [...path, "cron"], writeCron(usual)) : setText(d, path, next)));
  return (
    <fieldset className="stack">
      <legend>schedule</legend>
      <select aria-label={t("Schedule")} value={choice} onChange={(e) => choose(e.target.value)}>
        <option value="">{t("None")}</option>
        <option value={own}>{t("Its own")}</option>
        {[...new Set([...(objects?.schedules ?? []), choice.trim()])].filter(Boolean).map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      {choice === own ? <ScheduleFields {...props} /> : choice && <NextTicks {...props} />}
    </fieldset>
  );
}
