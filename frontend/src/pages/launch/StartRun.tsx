import { Play } from "lucide-react";
import { useState } from "react";
import { api, onPipeline, type Pipeline } from "../../api/client";
import { t } from "../../i18n";
import { Opens } from "../../ui/buttons";
import { FormDialog } from "../../ui/Dialog";
import { Answers, Input } from "../../ui/forms";
import { go, runLink } from "../../ui/links";
import { launchOf, LaunchOptions } from "./options";

/** RunForm starts a run. Given the tasks to debug, of which none means all, it starts a debug run of the draft. */
export function RunForm({ pipeline, debug, close }: { pipeline: Pipeline; debug?: string[]; close: () => void }) {
  const [answers, setAnswers] = useState(new Answers());
  const start = async (a: Answers) => {
    const body = {
      ...launchOf(a),
      draft: !!debug && pipeline.draft,
      date: a.optional("date"),
      time: a.optional("time") && new Date(a.text("time")).toISOString(),
    };
    const { data } = await api.POST("/projects/{project}/pipelines/{name}/runs", {
      params: onPipeline(pipeline),
      body,
    });
    if (data) go(runLink(data.id, debug?.[0]));
  };
  return (
    <FormDialog
      title={t(debug ? "Debug {0}" : "Run {0}", pipeline.name)}
      verb="Start"
      act={start}
      close={close}
      onChange={setAnswers}
    >
      <div className="pairs">
        <Input
          label={t("Date")}
          name="date"
          type="date"
          disabled={!!answers.text("time")}
          hint={t("With neither, the run is for now.")}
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
