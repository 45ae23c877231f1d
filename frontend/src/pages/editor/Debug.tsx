import { useState } from "react";
import { api, onPipeline, useApi, type Pipeline } from "../../api/client";
import { once } from "../../api/once";
import { t } from "../../i18n";
import { FormDialog } from "../../ui/Dialog";
import { Failure } from "../../ui/feedback";
import { Answers, Field } from "../../ui/forms";
import { Values } from "../../ui/layout";
import { amend, go, runLink } from "../../ui/links";
import { useOutline } from "../launch/options";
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
  const [answers, setAnswers] = useState<Answers>();
  const review = useApi(
    "post",
    "/projects/{project}/pipelines/{name}/preview",
    { params, body: { source } },
    { gcTime: 0 },
  );
  const tasks = review.data?.outline?.tasks ?? [];
  const lacked = lackedBy(tasks, answers ? (answers.list("only") ?? []) : only);
  const date = answers?.optional("date");
  const lenders = useApi(
    "get",
    "/projects/{project}/pipelines/{name}/lender",
    { params: { ...params, query: { tasks: lacked, date } } },
    { enabled: lacked.length > 0, gcTime: 0 },
  );
  const lender = lenders.data?.items?.[0];
  // Another date's outputs would be written under this one, and running their tasks again may double rows, so it asks.
  const fits = !!lender && (date ? lender.date === date : !answers?.text("time"));
  const [way, setWay] = useState<string>();
  const chosenWay = (way === "borrow" && !lender ? undefined : way) ?? (fits ? "borrow" : lender ? "" : "run");
  const borrowed = lacked.length > 0 && chosenWay === "borrow" ? lender : undefined;
  const outline = useOutline(pipeline, answers?.number("version"), pipeline.draft);
  const start = async (a: Answers) => {
    const body = { ...startOf(a), draft: pipeline.draft };
    const asked = body.only ?? [];
    if (borrowed) body.borrow = borrowed.id;
    if (borrowed && !body.date && !body.time) [body.date, body.time] = [borrowed.date, borrowed.time];
    if (lacked.length > 0 && chosenWay === "run") body.only = withSources(tasks, asked);
    const { data } = await once(["debug", params, body], (header) =>
      api.POST("/projects/{project}/pipelines/{name}/runs", { params: { ...params, header }, body }),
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
      blocked={review.isPending || lenders.isLoading || !outline.data}
    >
      <Failure error={review.error ?? lenders.error} />
      {lacked.length > 0 && lenders.data && (
        <>
          <Field
            label={t("The outputs of {0}", lacked.join(", "))}
            hint={
              !lender ? t("No kept run has them.") : date && !fits ? t("No kept run of {0} has them.", date) : undefined
            }
          >
            <select required value={chosenWay} onChange={(e) => setWay(e.target.value)}>
              {!chosenWay && <option value="" />}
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
      <RunFields pipeline={pipeline} debug={only} answers={answers ?? new Answers()} usualDate={borrowed?.date} />
    </FormDialog>
  );
}
