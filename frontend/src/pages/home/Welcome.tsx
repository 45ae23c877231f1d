import { FolderPlus } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { t } from "../../i18n";
import { Empty } from "../../ui/feedback";
import { Act, Ask } from "../../ui/buttons";
import { Input } from "../../ui/forms";
import { Card } from "../../ui/layout";
import { go } from "../../ui/links";

const examples = [
  ["sales", "Loads a day's orders, totals them by region and writes a report."],
  ["warehouse", "Three layers of tables, with column lineage and quality checks."],
] as const;

async function add(name: (typeof examples)[number][0]) {
  await api.POST("/examples/{name}", { params: { path: { name } } });
  go("/pipelines");
}

export function NewProject() {
  const projects = useApi("get", "/projects").data?.items?.map((p) => p.name);
  const offered = examples.filter(([name]) => !projects?.includes(name));
  const make = async (project: string) => {
    await api.PUT("/projects/{project}/file", {
      params: { path: { project }, header: { "If-Match": '"0"' } },
      body: { source: `name: ${JSON.stringify(project)}\n` },
    });
    go(`/pipelines?project=${encodeURIComponent(project)}`);
  };
  return (
    useCaller().admin && (
      <Ask label="New project" verb="Create" icon={FolderPlus} act={(a) => make(a.text("name"))}>
        <Input
          label={t("Name")}
          name="name"
          required
          pattern="[\p{L}\p{N}_.\-]+"
          hint={t("It begins with one small pipeline.")}
        />
        {offered.length > 0 && <h3>{t("Or add an example")}</h3>}
        {offered.map(([name, about]) => (
          <div key={name} className="row">
            <small className="grow">{t(about)}</small>
            <Act label="Add {0}" of={name} act={() => add(name)} />
          </div>
        ))}
      </Ask>
    )
  );
}

export function Welcome() {
  if (!useCaller().admin) return <Empty>{t("You have no pipelines yet. Ask a project's owner for a role.")}</Empty>;
  return (
    <>
      <p>{t("There are no pipelines yet. Add an example, or bring your own.")}</p>
      <div className="halves">
        {examples.map(([name, about]) => (
          <Card key={name} title={name} actions={<Act kind="primary" label="Add this example" act={() => add(name)} />}>
            <p className="stack">{t(about)}</p>
          </Card>
        ))}
      </div>
      <div className="row">
        <NewProject />
        <Link className="button" href="/settings?tab=import">
          {t("Import from Azkaban or DolphinScheduler")}
        </Link>
      </div>
    </>
  );
}
