import { useState } from "react";
import { isCollection, isMap, isSeq, type Document } from "yaml";
import { useApi } from "../api/client";
import { useFile } from "../api/project";
import type { paths } from "../api/schema";
import { plain } from "../code/lineEnds";
import { t } from "../i18n";
import { Loaded } from "../ui/feedback";
import { inZone } from "../ui/format";
import { useSettled } from "../ui/useSettled";
import { copyOf } from "./aliases";
import { Caption } from "./Caption";
import { usual, writeCron } from "./cron";
import { CronBuilder } from "./CronBuilder";
import type { FieldProps } from "./editing";
import { Fields } from "./Fields";
import { RemoveRow } from "./rows";
import { optionsOf } from "./schema";
import { parse } from "./source";
import { appendItem, itemsAt, listAt, nodeAt, removeAt, setText, setValue, textOf } from "./yaml";

type Trial = NonNullable<paths["/projects/{project}/ticks"]["get"]["parameters"]["query"]>;

/** A schedule that is written short is a name, or else one cron or several. */
const isName = (text: string) => !!text && !/[ @*]/.test(text);

/** NextTicks asks the server, so that the times shown are those that would fire. */
function NextTicks({ project, doc, path }: FieldProps) {
  const at = (...keys: string[]) => textOf(nodeAt(doc, [...path, ...keys]));
  const trial: Trial = {
    schedule: isName(at()) ? at() : "",
    cron: isName(at()) ? "" : [...listAt(doc, path), ...listAt(doc, [...path, "cron"])].join(";"),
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
      {ticks.data?.notes?.map((note) => (
        <small key={note}>{note}</small>
      ))}
    </section>
  );
}

/** Crons has a builder for each of a schedule's crons. */
function Crons({ doc, edit, path }: FieldProps) {
  const several = isSeq(nodeAt(doc, path));
  const crons = several ? itemsAt(doc, path) : [path];
  return (
    <>
      {crons.map((at, i) => (
        <div key={i} className="item">
          <div className="stack">
            <CronBuilder
              cron={textOf(nodeAt(doc, at))}
              set={(text) => edit((d) => setText(d, at, text, true), at.join())}
            />
          </div>
          {crons.length > 1 && <RemoveRow name={`cron ${i + 1}`} onClick={() => edit((d) => removeAt(d, at))} />}
        </div>
      ))}
      <div>
        <button type="button" onClick={() => edit((d) => appendItem(d, path, writeCron(usual)))}>
          {t("Another cron")}
        </button>
      </div>
    </>
  );
}

/** ScheduleFields is the form of a schedule, which may be written as just its crons. */
export function ScheduleFields(props: FieldProps) {
  const { root, doc, path, shape } = props;
  return (
    <>
      <Crons {...props} path={isMap(nodeAt(doc, path)) ? [...path, "cron"] : path} />
      <NextTicks {...props} />
      <Fields
        {...props}
        shape={{ ...optionsOf(root, shape), "x-shorthand": "cron" }}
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
  const { project, objects, doc, edit, path } = props;
  const node = nodeAt(doc, path);
  const text = textOf(node);
  // A short cron passes for a name, or for nothing, while it is typed anew.
  const [typing, setTyping] = useState(false);
  const choice = typing || isCollection(node) || (text && !isName(text)) ? own : text;
  const settings = useFile(project, "project.yaml");
  // Its own begins as the one that it had, with that one's calendar and zone.
  const makeOwn = (d: Document) => {
    const named = nodeAt(parse(plain(settings.data?.source ?? "")), ["schedules", text]);
    if (named) setValue(d, path, copyOf(named));
    else setText(d, [...path, "cron"], writeCron(usual));
  };
  const choose = (next: string) => edit(next === own ? makeOwn : (d) => setText(d, path, next));
  return (
    <fieldset className="stack" aria-label="schedule">
      <legend>
        <Caption name="schedule" />
      </legend>
      <select aria-label={t("Schedule")} value={choice} onChange={(e) => choose(e.target.value)}>
        <option value="">{t("None")}</option>
        <option value={own} disabled={settings.isPending}>
          {t("Its own")}
        </option>
        {[...new Set([...(objects?.schedules ?? []), choice.trim()])].filter(Boolean).map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      {choice === own ? (
        <div className="stack" onFocus={() => setTyping(true)} onBlur={() => setTyping(false)}>
          <ScheduleFields {...props} />
        </div>
      ) : (
        choice && <NextTicks {...props} />
      )}
    </fieldset>
  );
}
