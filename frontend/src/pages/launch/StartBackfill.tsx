import { CalendarRange } from "lucide-react";
import { useState } from "react";
import { api, onPipeline, useApi, type Pipeline, type Schema } from "../../api/client";
import { once } from "../../api/once";
import { t } from "../../i18n";
import { Loaded, Notice } from "../../ui/feedback";
import { Opens } from "../../ui/buttons";
import { FormDialog } from "../../ui/Dialog";
import { Check, Input, type Answers } from "../../ui/forms";
import { go, useView } from "../../ui/links";
import { launchOf, LaunchOptions, useOutline } from "./options";
import { previewedParams } from "./Parameters";

const shown = 62;

const requestOf = (a: Answers) => ({
  ...launchOf(a),
  first: a.optional("first"),
  last: a.optional("last"),
  dates: a.text("dates").match(/[^\s,，]+/g) ?? undefined,
  parallel: a.number("parallel"),
  newest_first: a.flag("newest_first"),
  skip_succeeded: a.flag("skip_succeeded"),
});

function Form({ pipeline, close }: { pipeline: Pipeline; close: () => void }) {
  // A cell of the Data page names its date, and the tasks that are left if others have run.
  const [{ missing, left }] = useView();
  const only = left?.split(",").filter(Boolean);
  const [answers, setAnswers] = useState<Answers>();
  const opening = { first: missing, last: missing, skip_succeeded: !!missing };
  // The dates do not depend on the parameters, so a required one that is still empty must not hide them.
  const body: Schema["BackfillRequest"] = answers
    ? { ...requestOf(answers), params: previewedParams(answers) }
    : opening;
  const enabled = !!body.dates || (!!body.first && !!body.last);
  const plan = useApi(
    "post",
    "/projects/{project}/pipelines/{name}/backfills/preview",
    { params: onPipeline(pipeline), body },
    { enabled, placeholderData: (before) => before },
  );
  const outline = useOutline(pipeline, body.version);
  const start = async (a: Answers) => {
    const { data } = await once(["backfill", onPipeline(pipeline), requestOf(a)], (header) =>
      api.POST("/projects/{project}/pipelines/{name}/backfills", {
        params: { ...onPipeline(pipeline), header },
        body: requestOf(a),
      }),
    );
    if (data) go(`/backfills/${data.id}`);
  };
  return (
    <FormDialog
      title={t("Backfill {0}", pipeline.name)}
      verb="Start"
      act={start}
      close={close}
      onChange={setAnswers}
      blocked={!plan.data?.count || !outline.data}
    >
      <div className="pairs">
        <Input
          label={t("First date")}
          name="first"
          type="date"
          required
          defaultValue={missing}
          disabled={!!body.dates}
        />
        <Input label={t("Last date")} name="last" type="date" required defaultValue={missing} disabled={!!body.dates} />
        <Input
          label={t("Or a list of dates")}
          name="dates"
          placeholder="2027-03-01, 2027-03-08"
          disabled={!!body.first || !!body.last}
        />
        <Input label={t("Runs at a time")} name="parallel" type="number" min={1} placeholder="1" />
      </div>
      <div className="row">
        <Check label={t("Newest first")} name="newest_first" />
        <Check label={t("Leave out dates that succeeded")} name="skip_succeeded" defaultChecked={!!missing} />
      </div>
      {!!only?.length && (
        <Notice>{t("Some tasks have already run for {0}, so only the others are chosen below.", missing ?? "")}</Notice>
      )}
      {enabled && (
        <Loaded query={plan}>
          {({ count, skipped, ticks }) => (
            <Notice tone="busy">
              <b>{t("Runs to make: {0}. Left out: {1}.", count, skipped)}</b>
              <div className="row">
                {ticks?.slice(0, shown).map((tick) => (
                  <time key={tick.time} className="tag" title={tick.time}>
                    {tick.date}
                  </time>
                ))}
                {count > shown && "…"}
              </div>
            </Notice>
          )}
        </Loaded>
      )}
      <LaunchOptions pipeline={pipeline} version={body.version} only={only} backfill />
    </FormDialog>
  );
}

export function StartBackfill({ pipeline }: { pipeline: Pipeline }) {
  return (
    <Opens label="Backfill" icon={CalendarRange}>
      {(close) => <Form pipeline={pipeline} close={close} />}
    </Opens>
  );
}
