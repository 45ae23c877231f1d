import {
  Ban,
  Check as Tick,
  OctagonPause,
  Pause,
  Play,
  Repeat,
  RotateCcw,
  SkipForward,
  SlidersHorizontal,
  StepForward,
  X,
} from "lucide-react";
import { useCaller } from "../../api/caller";
import { api, type Run, type Task } from "../../api/client";
import { t } from "../../i18n";
import { Act, Ask } from "../../ui/buttons";
import { Answers, Input } from "../../ui/forms";
import { paramsOf } from "../launch/Parameters";
import { RunParameters } from "./RunParameters";

/** A key of its own keeps a command, such as a second step, from being taken for a repeat of the last. */
const commandOf = (a: Answers) => ({
  header: { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(3)).join("-") },
  body: { comment: a.optional("comment"), params: paramsOf(a), latest: a.flag("latest") },
});

const Comment = () => <Input label={t("Comment")} name="comment" maxLength={2000} />;

export function RunActions({ run, hasParams }: { run: Run; hasParams: boolean }) {
  if (!useCaller().may("operator", run.project) || run.pruned) return null;
  const steer =
    (action: "pause" | "resume" | "step" | "cancel" | "retry" | "rerun" | "set") =>
    (answers = new Answers()) => {
      const { header, body } = commandOf(answers);
      return api.POST(`/runs/{id}/${action}`, { params: { path: { id: run.id }, header }, body });
    };
  const again = (
    <>
      <RunParameters run={run} />
      <Comment />
    </>
  );
  if (run.ended_at) {
    return (
      <>
        {(run.state === "failed" || run.state === "cancelled") && (
          <Ask label="Retry" icon={RotateCcw} kind="primary" act={steer("retry")}>
            <p>{t("Failed and cancelled tasks run again. What succeeded is kept.")}</p>
            {again}
          </Ask>
        )}
        {run.state !== "skipped" && (
          <Ask label="Rerun" icon={Repeat} act={steer("rerun")}>
            <p>{t("Every task runs again.")}</p>
            {again}
          </Ask>
        )}
      </>
    );
  }
  return (
    run.state !== "cancelling" && (
      <>
        {run.state === "paused" ? (
          <>
            <Act key="resume" label="Resume" icon={Play} kind="primary" act={steer("resume")} />
            <Act label="Step" icon={StepForward} act={steer("step")} />
          </>
        ) : (
          <Act label="Pause" icon={Pause} act={steer("pause")} />
        )}
        {hasParams && (
          <Ask label="Set parameters" icon={SlidersHorizontal} act={steer("set")}>
            <p>{t("The change reaches the attempts that are still to start.")}</p>
            <RunParameters run={run} />
            <Comment />
          </Ask>
        )}
        <Ask label="Cancel run" icon={Ban} kind="danger" act={steer("cancel")}>
          <p>{t("Running tasks are stopped.")}</p>
          <Comment />
        </Ask>
      </>
    )
  );
}

export interface OnTask {
  run: Run;
  task: Task;
  breakpoint: boolean;
  approvers: string[];
}

export function TaskActions({ run, task, breakpoint, approvers }: OnTask) {
  const { may, user } = useCaller();
  const steer =
    (action: "break" | "unbreak" | "step" | "skip" | "approve" | "reject" | "force" | "rerun") =>
    (answers = new Answers()) => {
      const { header, body } = commandOf(answers);
      return api.POST(`/runs/{id}/tasks/{task}/${action}`, {
        params: { path: { id: run.id, task: task.name }, header },
        body,
      });
    };
  const operates = may("operator", run.project);
  // A named approver need only be a viewer, and nobody else may get round one.
  const decides = approvers.length > 0 ? approvers.includes(user) : operates;
  const steerable = !run.ended_at && run.state !== "cancelling";
  const unstarted = task.state === "pending" || task.state === "waiting";
  return (
    <div className="row">
      {steerable && decides && task.type === "approval" && task.state === "waiting" && !task.held && (
        <>
          <Ask label="Approve" of={task.name} icon={Tick} kind="primary" act={steer("approve")}>
            <Comment />
          </Ask>
          <Ask label="Reject" of={task.name} icon={X} kind="danger" act={steer("reject")}>
            <Comment />
          </Ask>
        </>
      )}
      {steerable && operates && unstarted && (
        <>
          {run.state === "paused" && task.state === "waiting" && (
            <Act label="Run this task" icon={StepForward} act={steer("step")} />
          )}
          <Act
            label={breakpoint ? "Clear breakpoint" : "Set breakpoint"}
            icon={OctagonPause}
            act={steer(breakpoint ? "unbreak" : "break")}
          />
          {decides && (
            <Ask label="Skip" of={task.name} icon={SkipForward} act={steer("skip")}>
              <p>{t("Later tasks carry on as if it had run.")}</p>
              <Comment />
            </Ask>
          )}
        </>
      )}
      {run.ended_at && run.state !== "skipped" && operates && (
        <>
          <Ask label="Rerun from here" of={task.name} icon={Repeat} act={steer("rerun")}>
            <p>{t("This task and all that follow it run again.")}</p>
            <RunParameters run={run} />
            <Comment />
          </Ask>
          {decides && task.state === "failed" && (
            <Ask label="Mark succeeded" of={task.name} icon={Tick} act={steer("force")}>
              <p>{t("Later tasks carry on as if it had run.")}</p>
              <Comment />
            </Ask>
          )}
        </>
      )}
    </div>
  );
}
