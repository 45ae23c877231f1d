import { onPipeline, useApi, type Pipeline, type Schema } from "../../api/client";
import { useObjects } from "../../api/project";
import { t } from "../../i18n";
import { Loaded, Notice } from "../../ui/feedback";
import { Check, Field, Input, Select, type Answers } from "../../ui/forms";
import { Values } from "../../ui/layout";
import { Parameters, paramsOf } from "./Parameters";

type Launch = Schema["Launch"];

const events = ["success", "failure", "task_success", "task_failure", "timeout", "deadline", "approval"];

export function launchOf(a: Answers): Launch {
  return {
    params: paramsOf(a),
    version: a.number("version"),
    on_failure: a.optional("on_failure") as Launch["on_failure"],
    priority: a.optional("priority") as Launch["priority"],
    notify: a.list("notify") as Launch["notify"],
    worker_group: a.optional("worker_group"),
    environment: a.optional("environment"),
    alert_group: a.optional("alert_group"),
    dry_run: a.flag("dry_run"),
    ignore_waits: a.flag("ignore_waits"),
    changed: a.flag("changed"),
    debug: a.flag("debug"),
    break: a.list("break"),
    only: a.list("only"),
    from_task: a.optional("from_task"),
    until_task: a.optional("until_task"),
  };
}

function Several({
  label,
  name,
  options,
  chosen,
}: {
  label: string;
  name: string;
  options: string[];
  chosen?: string[];
}) {
  return (
    <fieldset>
      <legend>{label}</legend>
      <div className="choices">
        {options.map((o) => (
          <Check key={o} label={o} name={name} value={o} defaultChecked={chosen?.includes(o)} />
        ))}
      </div>
    </fieldset>
  );
}

/** Flag is an option that a schedule may have set, which a backfill cannot then clear. */
function Flag({ label, name, forced }: { label: string; name: string; forced?: boolean }) {
  return forced ? <Check key="forced" label={label} checked disabled /> : <Check label={label} name={name} />;
}

/** useOutline gives what the options are made from. A dialog that presets some must not start without them. */
export function useOutline(pipeline: Pipeline, version?: number, draft = false) {
  const known = version && version <= pipeline.version ? version : undefined;
  return useApi(
    "get",
    "/projects/{project}/pipelines/{name}/outline",
    { params: { ...onPipeline(pipeline), query: { version: known, draft } } },
    { gcTime: 0, placeholderData: (before) => before },
  );
}

/** LaunchOptions has the fields that a run and a backfill share. A backfill begins with what its schedule gives. */
export function LaunchOptions({
  pipeline,
  version,
  debug,
  backfill,
}: {
  pipeline: Pipeline;
  version?: number;
  debug?: string[];
  backfill?: boolean;
}) {
  const draft = !!debug && pipeline.draft;
  const outline = useOutline(pipeline, version, draft);
  const objects = useObjects(pipeline.project).data;
  const tasks = outline.data?.tasks?.map((task) => task.name) ?? [];
  // A use stands for all its tasks.
  const parts = [...new Set(outline.data?.tasks?.flatMap((task) => [...(task.uses ?? []), task.name]))];
  const scheduled: Launch = (backfill && outline.data?.scheduled) || {};
  const { params: given, ...inherited } = scheduled;
  return (
    <Loaded query={outline}>
      {({ params }) => (
        <>
          {!!params?.length && (
            <>
              <h3>{t("Parameters")}</h3>
              <Parameters key={JSON.stringify(given)} params={params} given={given} />
            </>
          )}
          {Object.keys(inherited).length > 0 && (
            <Notice tone="busy">
              {t("Unless you choose otherwise, it takes these options of the schedule:")}
              <Values values={inherited} />
            </Notice>
          )}
          <div className="row">
            <Flag label={t("Dry run")} name="dry_run" forced={scheduled.dry_run} />
            <Check label={t("Debug")} name="debug" defaultChecked={!!debug} />
            <Flag label={t("Ignore waits")} name="ignore_waits" forced={scheduled.ignore_waits} />
            <Check label={t("Only what has changed")} name="changed" />
          </div>
          <details open={!!debug?.length}>
            <summary>{t("Tasks and breakpoints")}</summary>
            <div className="pairs">
              <Several label={t("Hold before")} name="break" options={tasks} />
              <Several label={t("Only these tasks")} name="only" options={parts} chosen={debug} />
              <Select label={t("From task")} name="from_task" options={["", ...parts]} />
              <Select label={t("Until task")} name="until_task" options={["", ...parts]} />
            </div>
          </details>
          <details>
            <summary>{t("More options")}</summary>
            <div className="pairs">
              <Field label={t("Version")}>
                <input
                  type="number"
                  name="version"
                  disabled={draft}
                  min={1}
                  max={pipeline.version}
                  placeholder={String(pipeline.version)}
                />
              </Field>
              <Select label={t("On failure")} name="on_failure" options={["", "continue", "stop", "finish"]} />
              <Select
                label={t("Priority")}
                name="priority"
                options={["", "highest", "high", "medium", "low", "lowest"]}
              />
              <Input label={t("Worker group")} name="worker_group" />
              <Select label={t("Environment")} name="environment" options={["", ...(objects?.environments ?? [])]} />
              <Select label={t("Alert group")} name="alert_group" options={["", ...(objects?.alert_groups ?? [])]} />
              <Several label={t("Notify on")} name="notify" options={events} />
            </div>
          </details>
        </>
      )}
    </Loaded>
  );
}
