import { Link } from "wouter";
import { api, useAction } from "../../api/client";
import { t } from "../../i18n";
import { Diagnostics, Failure, Notice } from "../../ui/feedback";
import { Answers, Check, Input, Select, whilePending } from "../../ui/forms";
import { Card } from "../../ui/layout";
import { pipelineLink } from "../../ui/links";
import { Table } from "../../ui/Table";
import { asBytes, fileName } from "./parts";

const tools = ["azkaban", "dolphinscheduler"] as const;

export function Import() {
  const run = useAction(async (a: Answers) => {
    const path = { project: a.text("project"), tool: a.text("tool") as (typeof tools)[number] };
    const { data } = await api.POST("/projects/{project}/imports/{tool}", {
      params: { path, query: { file: fileName(a), dry_run: a.flag("dry_run") } },
      ...asBytes(a),
    });
    return data;
  });
  const [result, trial] = [run.data, run.variables?.flag("dry_run")];
  return (
    <>
      <Card title={t("Import from Azkaban or DolphinScheduler")}>
        <form
          className="stack"
          onSubmit={(e) => {
            e.preventDefault();
            run.mutate(new Answers(new FormData(e.currentTarget)));
          }}
        >
          <div className="pairs">
            <Select label={t("Comes from")} name="tool" options={tools} />
            <Input label={t("Project")} name="project" required />
            <Input
              label={t("File")}
              name="file"
              type="file"
              required
              hint={t("Azkaban's project zip, or DolphinScheduler's exported JSON.")}
            />
          </div>
          <div className="row">
            <Check label={t("Only show what would happen")} name="dry_run" defaultChecked />
            <button className="primary" {...whilePending(run)}>
              {t("Import")}
            </button>
          </div>
          <Failure error={run.error} />
        </form>
      </Card>
      {result && (
        <>
          <Notice tone={trial ? "busy" : "good"}>{t(trial ? "Nothing has been changed." : "Saved.")}</Notice>
          <Diagnostics list={result.warnings} />
          <Card title={t("Pipelines")}>
            <Table
              rows={result.pipelines}
              empty="None"
              columns={[
                ["Name", (p) => (trial ? p.name : <Link href={pipelineLink(result.project, p.name)}>{p.name}</Link>)],
                ["Result", (p) => p.change],
              ]}
            />
          </Card>
          <Card title={t("Needs attention")}>
            <Table
              rows={result.notes}
              empty="None"
              columns={[
                [
                  "File",
                  (n) => (
                    <code>
                      {n.file} {n.place}
                    </code>
                  ),
                ],
                ["Type", (n) => n.kind],
                ["What", (n) => n.message],
              ]}
            />
          </Card>
        </>
      )}
    </>
  );
}
