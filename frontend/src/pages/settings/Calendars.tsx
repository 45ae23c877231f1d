import { useState } from "react";
import type { Document } from "yaml";
import type { Schema } from "../../api/client";
import { useObjects } from "../../api/project";
import type { FieldProps } from "../../form/editing";
import { Weekdays } from "../../form/Weekdays";
import { listAt, setList, type Path } from "../../form/yaml";
import { t } from "../../i18n";
import { useKept } from "../../ui/dialogs";
import { Notice } from "../../ui/feedback";
import { week, weekdayName } from "../../ui/format";
import { Opens } from "../../ui/buttons";
import { Dialog } from "../../ui/Dialog";
import { Defined } from "./Defined";
import type { InProject } from "./parts";
import { Year } from "./Year";

interface Days {
  weekdays: number[];
  include: string[];
  exclude: string[];
}

const dayNames = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/** A calendar that names no weekdays holds them all, unless it only includes days. */
function daysOf(calendar?: Schema["Calendar"]): Days {
  const [include, exclude] = [calendar?.include ?? [], calendar?.exclude ?? []];
  const unnamed = include.length > 0 && exclude.length === 0 ? [] : week;
  return { weekdays: calendar?.weekdays?.length ? calendar.weekdays : unnamed, include, exclude };
}

const byRule = ({ weekdays }: Days, date: string) => weekdays.includes(new Date(date).getUTCDay());
const holds = (days: Days, date: string) =>
  days.include.includes(date) || (byRule(days, date) && !days.exclude.includes(date));
const marksOf = (days: Days) => ({
  holds: (date: string) => holds(days, date),
  listed: (date: string) => holds(days, date) !== byRule(days, date),
});

const listsAt = (doc: Document, path: Path) => ({
  include: listAt(doc, [...path, "include"]),
  exclude: listAt(doc, [...path, "exclude"]),
});

function CalendarForm({ objects, name = "", doc, edit, path }: FieldProps & { name?: string }) {
  const own = listsAt(doc, path);
  // The days that the server knows of and the form does not are those of the calendar's files.
  const [filed] = useKept("filed", () => {
    const { include, exclude } = daysOf(objects?.calendars?.[name]);
    return {
      include: include.filter((d) => !own.include.includes(d)),
      exclude: exclude.filter((d) => !own.exclude.includes(d)),
    };
  });
  const [weekdays, setWeekdays] = useKept("weekdays", () =>
    name ? daysOf(objects?.calendars?.[name]).weekdays : week.slice(0, 5),
  );
  const [refusal, setRefusal] = useState<string>();
  const withFiles = (next: Days) => ({
    ...next,
    include: [...next.include, ...filed.include],
    exclude: [...next.exclude, ...filed.exclude],
  });
  const days = withFiles({ weekdays, ...own });
  const write = (next: Days) => {
    const listsOnly = next.weekdays.length === 0;
    if (listsOnly && filed.exclude.length > 0)
      return setRefusal(t("A file of the calendar's decides this. Change it under Files."));
    setRefusal(undefined);
    setWeekdays(next.weekdays);
    edit((d) => {
      // An empty list of weekdays is written as such, since with none named a calendar without days would hold every day.
      setList(
        d,
        [...path, "weekdays"],
        next.weekdays.map((day) => dayNames[day] ?? ""),
        true,
      );
      setList(d, [...path, "include"], next.include.toSorted());
      setList(d, [...path, "exclude"], listsOnly ? [] : next.exclude.toSorted());
    });
  };
  const toggle = (date: string) => {
    if (filed.include.includes(date))
      return setRefusal(t("A file of the calendar's decides this. Change it under Files."));
    const next = {
      weekdays,
      include: own.include.filter((d) => d !== date),
      exclude: own.exclude.filter((d) => d !== date),
    };
    const wanted = !holds(days, date);
    if (holds(withFiles(next), date) !== wanted) next[wanted ? "include" : "exclude"].push(date);
    write(next);
  };
  return (
    <>
      <Weekdays chosen={weekdays} choose={(weekdays) => write({ ...own, weekdays })} />
      {refusal && <Notice>{refusal}</Notice>}
      <Year {...marksOf(days)} toggle={toggle} />
    </>
  );
}

export function Calendars({ project }: InProject) {
  const calendars = useObjects(project).data?.calendars ?? {};
  const days = (name: string) => daysOf(calendars[name]);
  return (
    <Defined
      wide
      project={project}
      section="calendars"
      title="Calendars"
      about="The days on which a schedule has runs."
      names={Object.keys(calendars)}
      blank={{ weekdays: dayNames.slice(1, 6) }}
      Form={CalendarForm}
      columns={[
        [
          "Days of the week",
          ({ name }) =>
            days(name)
              .weekdays.map((day) => weekdayName(day))
              .join(" "),
        ],
        ["Days added", ({ name }) => days(name).include.length],
        ["Days left out", ({ name }) => days(name).exclude.length],
      ]}
      actions={({ name }) => (
        <Opens label="View" of={name}>
          {(close) => (
            <Dialog wide title={name} close={close}>
              <div className="stack">
                <Year {...marksOf(days(name))} />
              </div>
            </Dialog>
          )}
        </Opens>
      )}
    />
  );
}
