import { Play } from "lucide-react";
import { useState } from "react";
import { api, onPipeline, type Pipeline, type Schema } from "../../api/client";
import { once } from "../../api/once";
import { t } from "../../i18n";
import { Opens } from "../../ui/buttons";
import { FormDialog } from "../../ui/Dialog";
import { Answers, Input } from "../../ui/forms";
import { go, runLink } from "../../ui/links";
import { launchOf, LaunchOptions } from "./options";

export const startOf = (a: Answers): Schema["Start"] => ({
  ...launchOf(a),
  date: a.optional("date"),
  time: a.optional("time") && new Date(a.text("time")).toISOString(),
});

/** RunFields asks how to start a run. Given the tasks to debug, of which none means all, it is a debug run of the draft. */
export function RunFields({
  pipeline,
  debug,
  answers,
  usualDate,
}: {
  pipeline: Pipeline;
  debug?: string[];
  answers: Answers;
  usualDate?: string;
}) {
  return (
    <>
      <div className="pairs">
        <Input
          label={t("Date")}
          name="date"
          type="date"
          disabled={!!answers.text("time")}
          hint={usualDate ? t("With neither, the run is for {0}.", usualDate) : t("With neither, the run is for now.")}
        />
        <Input
          label={t("Or an instant")}
          name="time"
          type="datetime-local"
          disabled={!!answers.text("date")}
          hint={t("On this computer's clock.")}
        />
      </div>
      <LaunchOptions pipeline={pipeline} debug={debug} version={answers.number("version")} />
    </>
  );
}

function RunForm({ pipeline, close }: { pipeline: Pipeline; close: () => void }) {
  const [answers, setAnswers] = useState(new Answers());
  const start = async (a: Answers) => {
    const body = startOf(a);
    const { data } = await once(["run", onPipeline(pipeline), body], (header) =>
      api.POST("/projects/{project}/pipelines/{name}/runs", { params: { ...onPipeline(pipeline), header }, body }),
    );
    if (data) go(runLink(data.id));
  };
  return (
    <FormDialog title={t("Run {0}", pipeline.name)} verb="Start" act={start} close={close} onChange={setAnswers}>
      <RunFields pipeline={pipeline} answers={answers} />
    </FormDialog>
  );
}

export function StartRun({ pipeline }: { pipeline: Pipeline }) {
  return (
    <Opens label="Start a run" icon={Play} kind="primary">
      {(close) => <RunForm pipeline={pipeline} close={close} />}
    </Opens>
  );
}
