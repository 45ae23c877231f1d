import { useState } from "react";
import { useCaller } from "../../api/caller";
import { api, onPipeline, useApi, type Pipeline } from "../../api/client";
import { unappliedText } from "../../code/FileEditor";
import { once } from "../../api/once";
import { t } from "../../i18n";
import { FormDialog } from "../../ui/Dialog";
import { Failure, Notice } from "../../ui/feedback";
import { Answers, Field } from "../../ui/forms";
import { Values } from "../../ui/layout";
import { amend, go, runLink } from "../../ui/links";
import { RunFields, startOf } from "../launch/StartRun";
import type { LoadedTask } from "./loaded";

const isIn = (names: string[]) => (task: LoadedTask) =>
  [task.name, ...(task.uses ?? [])].some((name) => names.includes(name));

/** lackedBy lists the tasks that are left out, and whose outputs the chosen ones read. */
function lackedBy(tasks: LoadedTask[], only: string[]) {
  const chosen = tasks.filter(isIn(only));
  const read = new Set(chosen.flatMap((task) => task.outputs_of ?? []));
  return [...read].filter((name) => !chosen.some((task) => task.name === name));
}

/** withSources adds those tasks, and the ones that they read in turn. */
function withSources(tasks: LoadedTask[], only: string[]): string[] {
  const lacked = lackedBy(tasks, only).filter((name) => !only.includes(name));
  return lacked.length > 0 ? withSources(tasks, [...only, ...lacked]) : only;
}

/** Debug starts a debug run of the saved text, whole or of some tasks. One task's result is shown in the editor. */
export function Debug({
  pipeline,
  source,
  only,
  close,
}: {
  pipeline: Pipeline;
  source: string;
  only: string[];
  close: () => void;
}) {
  const params = onPipeline(pipeline);
  const { user } = useCaller();
  const [answers, setAnswers] = useState<Answers>();
  const review = useApi(
    "post",
    "/projects/{project}/pipelines/{name}/preview",
    { params, body: { source } },
    { gcTime: 0 },
  );
  const tasks = review.data?.outline?.tasks ?? [];
  const lacked = lackedBy(tasks, answers ? (answers.list("only") ?? []) : only);
  const lenders = useApi(
    "get",
    "/projects/{project}/pipelines/{name}/lender",
    { params: { ...params, query: { tasks: lacked } } },
    { enabled: lacked.length > 0, gcTime: 0 },
  );
  const lender = lenders.data?.items?.[0];
  const [way, setWay] = useState<string>();
  const chosenWay = (way === "borrow" && !lender ? undefined : way) ?? (lender ? "borrow" : "run");
  const files = Object.fromEntries(
    tasks.flatMap(({ file = "" }) => {
      const text = unappliedText(user, pipeline.project, file);
      return text === undefined ? [] : [[file, text]];
    }),
  );
  const start = async (a: Answers) => {
    const body = { ...startOf(a), draft: pipeline.draft };
    const asked = body.only ?? [];
    if (lacked.length > 0 && chosenWay === "borrow") body.borrow = lender?.id;
    if (lacked.length > 0 && chosenWay === "run") body.only = withSources(tasks, asked);
    const { data } = await once(["debug", params, body, files], (header) =>
      Object.keys(files).length > 0
        ? api.POST("/projects/{project}/pipelines/{name}/trials", {
            params: { ...params, header },
            body: { ...body, files },
          })
        : api.POST("/projects/{project}/pipelines/{name}/runs", { params: { ...params, header }, body }),
    );
    const single = asked.length === 1 && tasks.some((task) => task.name === asked[0]);
    if (data && single) amend({ run: data.id, debugged: asked[0] });
    else if (data) go(runLink(data.id, asked[0]));
  };
  return (
    <FormDialog
      title={t("Debug {0}", pipeline.name)}
      verb="Start"
      act={start}
      close={close}
      onChange={setAnswers}
      blocked={review.isPending || lenders.isLoading}
    >
      {Object.keys(files).length > 0 && (
        <Notice tone="busy">
          {t("It runs what you have typed into {0}, and applies nothing.", Object.keys(files).join(", "))}
        </Notice>
      )}
      <Failure error={review.error ?? lenders.error} />
      {lacked.length > 0 && lenders.data && (
        <>
          <Field
            label={t("The outputs of {0}", lacked.join(", "))}
            hint={lender ? undefined : t("No kept run has them.")}
          >
            <select value={chosenWay} onChange={(e) => setWay(e.target.value)}>
              {lender && (
                <option value="borrow">{t("Borrow them from the last run that has them, of {0}", lender.date)}</option>
              )}
              <option value="run">{t("Run those tasks first")}</option>
              <option value="none">{t("Go without them")}</option>
            </select>
          </Field>
          {chosenWay === "borrow" && (
            <Values
              values={Object.fromEntries(
                lender?.tasks?.flatMap(({ name, outputs }) =>
                  Object.entries(outputs ?? {}).map(([key, value]) => [`${name}:${key}`, value]),
                ) ?? [],
              )}
            />
          )}
        </>
      )}
      <RunFields pipeline={pipeline} debug={only} answers={answers ?? new Answers()} />
    </FormDialog>
  );
}
