import { Plus, TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { useApi, type Pipeline } from "../../api/client";
import { usePipelines, useProjectNames } from "../../api/lists";
import { t } from "../../i18n";
import { Empty, Loaded } from "../../ui/feedback";
import { ProjectFilter, Search } from "../../ui/filters";
import { matches } from "../../ui/format";
import { Ask } from "../../ui/buttons";
import { Input, Select } from "../../ui/forms";
import { Card, Clipped, Page, When } from "../../ui/layout";
import { go, pipelineLink, runLink, useView } from "../../ui/links";
import { withoutTwin } from "../../ui/names";
import { StateIcon, stateName } from "../../ui/State";
import { Table, type Column } from "../../ui/Table";
import { NewProject, Welcome } from "../home/Welcome";
import { dateOf } from "../runs/columns";
import { OnlineSwitch, ProjectOnline } from "./OnlineSwitch";

/** Each row asks for its own runs, so the rows come a page at a time. */
const pageSize = 40;

function RecentRuns({ pipeline: p }: { pipeline: Pipeline }) {
  const runs = useApi(
    "get",
    "/runs",
    { params: { query: { project: p.project, pipeline: p.name, production: true, limit: 8 } } },
    { refetchInterval: 10_000 },
  );
  return (
    <span className="tight">
      {runs.data?.items?.toReversed().map((r) => (
        <Link key={r.id} href={runLink(r.id)} title={`${dateOf(r)} ${stateName(r.state)}`}>
          <StateIcon state={r.state} />
        </Link>
      ))}
    </span>
  );
}

const columns: Column<Pipeline>[] = [
  [
    "Pipeline",
    (p) => (
      <>
        <span className="row">
          <Link href={pipelineLink(p.project, p.name)}>
            <b>{p.name}</b>
          </Link>
          {p.draft && <span className="badge warn">{t("Draft by {0}", p.draft_by ?? "")}</span>}
          {p.labels?.map((label) => (
            <span key={label} className="tag">
              {label}
            </span>
          ))}
          {p.warnings?.map((w) => (
            <span key={w} title={w}>
              <TriangleAlert className="state-icon warn" role="img" aria-label={w} />
            </span>
          ))}
        </span>
        <span className="clip muted">{p.description}</span>
      </>
    ),
  ],
  ["Latest runs", (p) => <RecentRuns pipeline={p} />],
  [
    "Schedule",
    (p) => (
      <>
        {p.cron && (
          <>
            {p.cron.split("; ").map((cron) => (
              <div key={cron}>
                <code>{cron}</code>
              </div>
            ))}
            <span className="clip muted">{p.timezone}</span>
          </>
        )}
        {p.on_update && <Clipped text={t("On an update of {0}", p.on_update.join(", "))} />}
      </>
    ),
  ],
  ["Next run", (p) => <When at={p.next_fire} />],
  ["Online", (p) => <OnlineSwitch pipeline={p} />],
];

const folderOf = (p: Pipeline) => [p.project, ...p.file.split("/").slice(0, -1)].join(" / ");

export default function Pipelines() {
  const [view, change] = useView();
  const { may } = useCaller();
  const pipelines = usePipelines();
  const editable = useProjectNames().filter((project) => may("editor", project));
  const all = pipelines.data ?? [];
  const found = all.filter(
    (p) =>
      (!view.project || p.project === view.project) &&
      (!view.label || p.labels?.includes(view.label)) &&
      matches(view.search, folderOf(p), p.name, p.description),
  );
  const shown = Number(view.show) || pageSize;
  return (
    <Page
      title={t("Pipelines")}
      actions={
        <>
          {view.project && may("operator", view.project) && <ProjectOnline project={view.project} />}
          {all.length > 0 && <NewProject />}
          {editable.length > 0 && (
            <Ask
              label="New pipeline"
              verb="Open the editor"
              icon={Plus}
              kind="primary"
              act={async (a) => {
                const project = a.text("project");
                const taken = all.filter((p) => p.project === project).map((p) => p.name);
                go(`${pipelineLink(project, withoutTwin(a.text("name"), taken))}/edit`);
              }}
            >
              <Select label={t("Project")} name="project" options={editable} defaultValue={view.project} />
              <Input
                label={t("Name")}
                name="name"
                required
                pattern="[\p{L}\p{N}_.\-]+"
                hint={t("Letters, digits, _, - and .")}
              />
            </Ask>
          )}
        </>
      }
    >
      <div className="row">
        <Search label="Search" />
        <ProjectFilter />
        <select aria-label={t("Label")} value={view.label ?? ""} onChange={(e) => change({ label: e.target.value })}>
          <option value="">{t("All labels")}</option>
          {[...new Set(all.flatMap((p) => p.labels ?? []))].sort().map((l) => (
            <option key={l}>{l}</option>
          ))}
        </select>
      </div>
      <Loaded query={pipelines}>
        {() =>
          all.length === 0 ? (
            <Welcome />
          ) : found.length === 0 ? (
            <Empty>{t("Nothing matches.")}</Empty>
          ) : (
            [...Map.groupBy(found.slice(0, shown), folderOf)].map(([folder, rows]) => (
              <div key={folder} className="pipelines">
                <Card title={folder}>
                  <Table rows={rows} columns={columns} rowKey={(p) => p.name} empty="Nothing matches." />
                </Card>
              </div>
            ))
          )
        }
      </Loaded>
      {found.length > shown && (
        <div>
          <button onClick={() => change({ show: String(shown + pageSize) })}>{t("Show more")}</button>
        </div>
      )}
    </Page>
  );
}
