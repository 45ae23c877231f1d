import { Plus } from "lucide-react";
import { api, useApi, type Schema } from "../../api/client";
import type { paths } from "../../api/schema";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Check, Field, Input, Select, type Answers } from "../../ui/forms";
import { Card } from "../../ui/layout";
import { Masked } from "../../ui/Masked";
import { List } from "../../ui/Table";
import { Remove } from "./parts";

type Kind = paths["/shared/{kind}/{name}"]["put"]["parameters"]["path"]["kind"];

const kinds: Kind[] = [
  "connection",
  "secret",
  "environment",
  "pool",
  "calendar",
  "schedule",
  "alert_group",
  "repository",
  "worker_group",
];

async function grant({ kind, name, projects }: Schema["Shared"], wanted: string[]) {
  const on = (project: string) => ({ params: { path: { kind: kind as Kind, name, project } } });
  for (const project of wanted.filter((p) => !projects?.includes(p)))
    await api.PUT("/shared/{kind}/{name}/grants/{project}", on(project));
  for (const project of projects?.filter((p) => !wanted.includes(p)) ?? [])
    await api.DELETE("/shared/{kind}/{name}/grants/{project}", on(project));
}

export function Shared() {
  const shared = useApi("get", "/shared");
  const projects = useApi("get", "/projects").data?.items?.map((p) => p.name) ?? [];
  const set = (a: Answers) =>
    api.PUT("/shared/{kind}/{name}", {
      params: { path: { kind: a.text("kind") as Kind, name: a.text("name") } },
      body: { value: a.text("value") },
    });
  return (
    <Card
      title={t("Shared objects")}
      actions={
        <Ask label="Add or replace" icon={Plus} verb="Save" act={set}>
          <div className="pairs">
            <Select label={t("Type")} name="kind" options={kinds} />
            <Input label={t("Name")} name="name" required />
          </div>
          <Masked>
            {(className) => (
              <Field label={t("Value")} hint={t("As it would be written in project.yaml.")}>
                <textarea name="value" rows={5} className={`tall ${className}`} autoComplete="off" spellCheck={false} />
              </Field>
            )}
          </Masked>
        </Ask>
      }
    >
      <List
        query={shared}
        rowKey={(s) => `${s.kind}/${s.name}`}
        empty="None"
        columns={[
          ["Name", (s) => <b>{s.name}</b>],
          ["Type", (s) => s.kind],
          ["Granted to", (s) => s.projects?.join(", ")],
          [
            null,
            (s) => (
              <>
                <Ask
                  label="Grant"
                  of={`${s.kind} ${s.name}`}
                  verb="Save"
                  act={(a) => grant(s, a.list("project") ?? [])}
                >
                  <div>
                    {[...new Set([...projects, ...(s.projects ?? [])])].map((p) => (
                      <Check key={p} label={p} name="project" value={p} defaultChecked={s.projects?.includes(p)} />
                    ))}
                  </div>
                </Ask>
                <Remove
                  name={`${s.kind} ${s.name}`}
                  act={() =>
                    api.DELETE("/shared/{kind}/{name}", { params: { path: { kind: s.kind as Kind, name: s.name } } })
                  }
                />
              </>
            ),
          ],
        ]}
      />
    </Card>
  );
}
