import { Pencil, Trash2 } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { api, atRevision, live, onPipeline, useApi, type Pipeline } from "../../api/client";
import { t } from "../../i18n";
import { Empty, Loaded, Notice } from "../../ui/feedback";
import { exactly } from "../../ui/format";
import { Ask } from "../../ui/buttons";
import { Card, Facts, Page, Tabs, When } from "../../ui/layout";
import { go, pipelineLink, useView } from "../../ui/links";
import { List, usePaging } from "../../ui/Table";
import { StartBackfill } from "../launch/StartBackfill";
import { StartRun } from "../launch/StartRun";
import { MissingWaits } from "../lineage/Explanation";
import { BackfillList, RunList } from "../runs/Runs";
import { DraftBy } from "./Draft";
import { Grid } from "./Grid";
import { OnlineSwitch } from "./OnlineSwitch";
import { Versions } from "./Versions";

function Schedule({ pipeline }: { pipeline: Pipeline }) {
  const paging = usePaging();
  const ticks = useApi("get", "/projects/{project}/pipelines/{name}/ticks", { params: onPipeline(pipeline) });
  const missed = useApi("get", "/projects/{project}/pipelines/{name}/missed-ticks", {
    params: { ...onPipeline(pipeline), query: { cursor: paging.cursor } },
  });
  return (
    <div className="halves">
      <Card title={t("Next fire times")} about={ticks.data?.notes?.join(" ")}>
        <List
          query={ticks}
          empty="None"
          columns={[
            ["Date", (k) => k.date],
            ["Time", (k) => exactly(k.time)],
          ]}
        />
      </Card>
      <Card title={t("Missed fire times")}>
        <List
          query={missed}
          paging={paging}
          empty="None"
          columns={[
            ["First", (m) => exactly(m.first)],
            ["Last", (m) => exactly(m.last)],
            ["Count", (m) => m.count],
            ["Reason", (m) => m.reason],
          ]}
        />
      </Card>
    </div>
  );
}

export default function PipelinePage({ project, name }: { project: string; name: string }) {
  const [{ tab = "grid" }, change] = useView();
  const { may } = useCaller();
  const pipeline = useApi(
    "get",
    "/projects/{project}/pipelines/{name}",
    { params: onPipeline({ project, name }) },
    live,
  );
  const missing = useApi("get", "/lineage/missing", { params: { query: { project, pipeline: name } } });
  return (
    <Loaded query={pipeline}>
      {(p) => (
        <Page
          title={name}
          above={<Link href={`/pipelines?project=${encodeURIComponent(project)}`}>{project}</Link>}
          beside={
            <>
              <OnlineSwitch pipeline={p} />
              {p.draft && <DraftBy pipeline={p} />}
            </>
          }
          actions={
            <>
              {may("editor", project) && (
                <>
                  <Ask
                    label="Delete"
                    of={name}
                    icon={Trash2}
                    kind="danger"
                    act={async () => {
                      await api.DELETE("/projects/{project}/pipelines/{name}", { params: atRevision(p) });
                      go("/pipelines");
                    }}
                  >
                    {t("Delete {0}? Its runs stay.", name)}{" "}
                    {p.draft && p.version > 0 && t("So does the draft by {0}.", p.draft_by ?? "")}
                  </Ask>
                  <Link className="button" href={`${pipelineLink(project, name)}/edit`}>
                    <Pencil />
                    {t("Edit")}
                  </Link>
                </>
              )}
              {may("operator", project) && p.version > 0 && (
                <>
                  <StartBackfill pipeline={p} />
                  <StartRun pipeline={p} />
                </>
              )}
            </>
          }
        >
          {p.description && <p>{p.description}</p>}
          <Facts
            facts={[
              [t("Version"), p.version],
              [t("Schedule"), p.cron && <code>{p.cron}</code>],
              [t("Data update"), p.on_update?.join(", ")],
              [t("Time zone"), p.timezone],
              [t("Next run"), p.next_fire && <When at={p.next_fire} />],
              [t("Labels"), p.labels?.join(", ")],
              [t("File"), p.file],
            ]}
          />
          {p.warnings?.map((w) => (
            <Notice key={w}>{w}</Notice>
          ))}
          <MissingWaits missing={missing.data?.missing} />
          {p.version === 0 ? (
            <Empty>{t("This pipeline has only a draft. Publish it from the editor.")}</Empty>
          ) : (
            <>
              <Tabs
                tabs={{
                  grid: "Overview",
                  runs: "Runs",
                  backfills: "Backfills",
                  schedule: !!p.cron && "Schedule",
                  versions: "Versions",
                }}
                current={tab}
                choose={(tab) => change({ tab })}
              />
              {tab === "grid" && <Grid pipeline={p} />}
              {tab === "runs" && <RunList project={project} pipeline={name} />}
              {tab === "backfills" && <BackfillList project={project} pipeline={name} />}
              {tab === "schedule" && <Schedule pipeline={p} />}
              {tab === "versions" && <Versions pipeline={p} />}
            </>
          )}
        </Page>
      )}
    </Loaded>
  );
}
