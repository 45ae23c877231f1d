import { FolderPlus } from "lucide-react";
import { Link, useLocation } from "wouter";
import { useCaller } from "../../api/caller";
import { api } from "../../api/client";
import { t } from "../../i18n";
import { Empty } from "../../ui/feedback";
import { Act, Ask, Input } from "../../ui/forms";
import { Card } from "../../ui/layout";

const examples = [
  ["sales", "Loads a day's orders, totals them by region and writes a report."],
  ["warehouse", "Three layers of tables, with column lineage and quality checks."],
] as const;

export function NewProject() {
  const [, navigate] = useLocation();
  const make = async (project: string) => {
    await api.PUT("/projects/{project}/file", {
      params: { path: { project }, header: { "If-Match": '"0"' } },
      body: { source: `name: ${JSON.stringify(project)}\n` },
    });
    navigate(`/pipelines?project=${encodeURIComponent(project)}`);
  };
  return (
    useCaller().admin && (
      <Ask label={t("New project")} verb={t("Create")} icon={FolderPlus} act={(a) => make(a.text("name"))}>
        <Input
          label={t("Name")}
          name="name"
          required
          pattern="[\p{L}\p{N}_.\-]+"
          hint={t("It begins with one small pipeline.")}
        />
      </Ask>
    )
  );
}

export function Welcome() {
  const [, navigate] = useLocation();
  const add = async (name: (typeof examples)[number][0]) => {
    await api.POST("/examples/{name}", { params: { path: { name } } });
    navigate("/pipelines");
  };
  if (!useCaller().admin) return <Empty>{t("You have no pipelines yet. Ask a project's owner for a role.")}</Empty>;
  return (
    <>
      <p>{t("There are no pipelines yet. Add an example, or bring your own.")}</p>
      <div className="halves">
        {examples.map(([name, about]) => (
          <Card
            key={name}
            title={name}
            actions={<Act kind="primary" label={t("Add this example")} act={() => add(name)} />}
          >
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
