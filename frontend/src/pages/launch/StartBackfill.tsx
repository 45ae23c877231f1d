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
import { launchOf, LaunchOptions } from "./options";
import { previewedParams } from "./Parameters";

const mostTicks = 62;

const requestOf = (a: Answers) => ({
  ...launchOf(a),
  first: a.optional("first"),
  last: a.optional("last"),
  dates: a.text("dates").match(/[^\s,，]+/g) ?? undefined,
  parallel: a.number("parallel"),
  newest_first: a.flag("newest_first"),
  skip_succeeded: a.flag("skip_succeeded"),
});

function Preview({ count, skipped, ticks, warnings }: Schema["BackfillPlan"]) {
  const subDaily = new Set(ticks?.map((tick) => tick.date)).size < (ticks?.length ?? 0);
  return (
    <>
      <Notice tone="busy">
        <b>{t("Runs to make: {0}. Left out: {1}.", count, skipped)}</b>
        <div className="row">
          {ticks?.slice(0, mostTicks).map(({ date, time }) => (
            <time key={time} className="tag" title={time}>
              {subDaily ? `${date} ${time.slice(11, 16)}` : date}
            </time>
          ))}
          {count > mostTicks && "…"}
        </div>
      </Notice>
      {warnings?.map((warning) => (
        <Notice key={warning}>{warning}</Notice>
      ))}
    </>
  );
}

function Form({ pipeline, close }: { pipeline: Pipeline; close: () => void }) {
  // A cell of the Data page names its date.
  const [{ missing }] = useView();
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
      blocked={!plan.data?.count}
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
        <Check label={t("Leave out what has succeeded")} name="skip_succeeded" defaultChecked={!!missing} />
      </div>
      {enabled && <Loaded query={plan}>{(shown) => <Preview {...shown} />}</Loaded>}
      <LaunchOptions pipeline={pipeline} version={body.version} backfill />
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
