import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { onNamed, onProject } from "../../api/project";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Input, type Answers } from "../../ui/forms";
import { When } from "../../ui/layout";
import { Defined, written } from "./Defined";
import type { InProject } from "./parts";

export function BusinessDates({ project }: InProject) {
  const operates = useCaller().may("operator", project);
  const dates = useApi("get", "/projects/{project}/business-dates", onProject(project)).data?.items;
  const dateOf = (name: string) => dates?.find((d) => d.name === name);
  const move = (name: string) => (a: Answers) =>
    api.PUT("/projects/{project}/business-dates/{name}", { ...onNamed(project, name), body: { date: a.text("date") } });
  return (
    <Defined
      project={project}
      section="business_dates"
      title="Business dates"
      about="Dates that move along a calendar only when told to."
      names={dates?.map((d) => d.name)}
      blank={{ start: new Date().toISOString().slice(0, 10) }}
      columns={[
        ["Date", ({ name }) => dateOf(name)?.date],
        ["Calendar", written("calendar")],
        [
          "Changed",
          ({ name }) => (
            <>
              <When at={dateOf(name)?.moved_at} /> {dateOf(name)?.moved_by}
            </>
          ),
        ],
      ]}
      actions={({ name }) =>
        operates && (
          <Ask label="Move" of={name} verb="Save" act={move(name)}>
            <Input label={t("Date")} name="date" type="date" required defaultValue={dateOf(name)?.date} />
          </Ask>
        )
      }
    />
  );
}
