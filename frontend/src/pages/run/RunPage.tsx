import { ExternalLink } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { useApi, type Run, type Task } from "../../api/client";
import { TaskGraph } from "../../graph/TaskGraph";
import { t } from "../../i18n";
import { Empty, Failure, Loaded, Notice } from "../../ui/feedback";
import { took } from "../../ui/format";
import { Facts, Page, Tabs, When } from "../../ui/layout";
import { pipelineLink, runLink, useView } from "../../ui/links";
import { Counts, State } from "../../ui/State";
import { dateOf, RunMarks, startedBy } from "../runs/columns";
import { Details } from "./Details";
import { NodeGraph } from "./NodeGraph";
import { RunActions } from "./steering";
import { TaskPanel } from "./TaskPanel";
import { Timeline } from "./Timeline";

const countStates = (tasks: Task[]) =>
  Object.fromEntries([...Map.groupBy(tasks, (task) => task.state)].map(([state, group]) => [state, group.length]));

function View({ run }: { run: Run }) {
  const [view, change] = useView();
  const { admin } = useCaller();
  const tasks = run.tasks ?? [];
  // Such a run succeeds without having done what it was started for.
  const passedOver = tasks.filter((k) => k.state === "skipped" && run.launch.only?.includes(k.name)).map((k) => k.name);
  const task =
    tasks.find((k) => k.name === view.task) ??
    tasks.find((k) => view.dialog?.endsWith(` ${k.name}`)) ??
    tasks.find((k) => k.held) ??
    tasks.find((k) => k.name === run.cause) ??
    tasks.find((k) => k.wait_kind === "approval") ??
    tasks.find((k) => k.state === "cancelled" && k.attempts > 0) ??
    tasks.find((k) => k.name === passedOver[0]) ??
    tasks[0];
  const tab = view.tab === "models" && !task?.has_nodes ? "graph" : (view.tab ?? "graph");
  const select = (name: string) =>
    change({ task: name, item: undefined, attempt: undefined, find: undefined, state: undefined });
  const breakpoints = new Set(tasks.filter((k) => k.breakpoint).map((k) => k.name));
  return (
    <Page
      fill
      title={`${run.pipeline} · ${dateOf(run)}`}
      above={
        <Link href={pipelineLink(run.project, run.pipeline)}>
          {run.project} / {run.pipeline}
        </Link>
      }
      beside={
        <>
          <State state={run.state} />
          <RunMarks run={run} />
        </>
      }
      actions={
        <>
          <RunActions run={run} />
          {admin && (
            <a className="button" href={`/temporal/namespaces/tideway/workflows/run-${run.id}`} target="_blank">
              <ExternalLink />
              Temporal
            </a>
          )}
        </>
      }
    >
      <Facts
        facts={[
          [t("Run"), <code>{run.id}</code>],
          [t("Version"), run.version || t("Draft")],
          [t("Started by"), startedBy(run)],
          [t("Started"), run.started_at && <When at={run.started_at} />],
          [t("Duration"), took(run)],
          [t("Tasks"), tasks.length > 0 && <Counts counts={countStates(tasks)} />],
          [t("Parent run"), run.parent && <Link href={runLink(run.parent)}>{run.parent}</Link>],
          [t("Backfill"), run.backfill && <Link href={`/backfills/${run.backfill}`}>{run.backfill}</Link>],
        ]}
      />
      <Failure error={run.error} />
      {passedOver.length > 0 && <Notice>{t("Chosen, but skipped: {0}", passedOver.join(", "))}</Notice>}
      {run.waiting_for && <Notice>{t("Waiting for {0}", run.waiting_for)}</Notice>}
      {tasks
        .filter((k) => k.progress && k !== task)
        .slice(0, 3)
        .map((task) => (
          <Notice key={task.name} tone="busy">
            {task.name}: {task.progress}
          </Notice>
        ))}
      {!task ? (
        <Empty>{t(run.pruned ? "Retention has removed this run's tasks and logs." : "None")}</Empty>
      ) : (
        <div className="workspace">
          <div className="card">
            <Tabs
              tabs={{ graph: "Graph", models: !!task.has_nodes && "Models", timeline: "Timeline", details: "Details" }}
              current={tab}
              choose={(tab) => change({ tab })}
            />
            <div className={tab === "details" ? "pane stack" : "pane"}>
              {tab === "graph" && <TaskGraph {...{ tasks, breakpoints, select }} selected={task} />}
              {tab === "models" && <NodeGraph id={run.id} task={task} />}
              {tab === "timeline" && <Timeline tasks={tasks} selected={task.name} select={select} />}
              {tab === "details" && <Details id={run.id} />}
            </div>
          </div>
          <TaskPanel key={task.name} run={run} task={task} />
        </div>
      )}
    </Page>
  );
}

export function RunPage({ id }: { id: string }) {
  const run = useApi(
    "get",
    "/runs/{id}",
    { params: { path: { id }, query: { brief: true, actions: true } } },
    { refetchInterval: ({ state }) => (state.data?.ended_at || state.error ? 3000 : 400) },
  );
  return <Loaded query={run}>{(data) => <View run={data} />}</Loaded>;
}
