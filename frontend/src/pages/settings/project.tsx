import { Plus } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { api, live, useAction, useApi, type Schema } from "../../api/client";
import { t } from "../../i18n";
import { Failure, Loaded, Notice } from "../../ui/feedback";
import { Ask, Input, type Answers } from "../../ui/forms";
import { Card, When } from "../../ui/layout";
import { runLink } from "../../ui/links";
import { List, Table, usePaging } from "../../ui/Table";

export interface InProject {
  project: string;
}

const on = (project: string) => ({ params: { path: { project } } });
export const named = (project: string, name: string) => ({ params: { path: { project, name } } });

export function Remove({ name, act }: { name: string; act: () => Promise<unknown> }) {
  return (
    <Ask label={t("Remove")} kind="danger" act={act}>
      {t("Remove {0}? This cannot be undone.", name)}
    </Ask>
  );
}

/** Test is a button whose outcome stays beside it. */
function Test({ run }: { run: () => Promise<string> }) {
  const test = useAction(run);
  return (
    <div className="row">
      <button disabled={test.isPending} onClick={() => test.mutate()}>
        {t("Test")}
      </button>
      <Failure error={test.error} />
      {test.data && <Notice tone="good">{test.data}</Notice>}
    </div>
  );
}

const Define = ({ project }: InProject) =>
  useCaller().may("editor", project) && (
    <Link href={`/settings?project=${encodeURIComponent(project)}&tab=definitions`}>{t("Define in project.yaml")}</Link>
  );

export function Connections({ project }: InProject) {
  const edits = useCaller().may("editor", project);
  const objects = useApi("get", "/projects/{project}/objects", on(project));
  const test = async (name: string) => {
    const { data } = await api.POST("/projects/{project}/connections/{name}/test", named(project, name));
    if (data?.error) throw new Error(data.error);
    return data?.answer ?? t("Succeeded");
  };
  return (
    <Card title={t("Connections")} actions={<Define project={project} />}>
      <Loaded query={objects}>
        {(o) => (
          <Table
            rows={o.connections}
            rowKey={String}
            empty="None"
            columns={[
              ["Name", (name) => <b>{name}</b>],
              ["Result", (name) => edits && <Test run={() => test(name)} />],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Secrets({ project }: InProject) {
  const edits = useCaller().may("editor", project);
  const secrets = useApi("get", "/projects/{project}/secrets", on(project));
  const set = (a: Answers) =>
    api.PUT("/projects/{project}/secrets/{name}", {
      ...named(project, a.text("name")),
      body: { value: a.text("value") },
    });
  const fields = (name?: string) => (
    <>
      <Input label={t("Name")} name="name" required defaultValue={name} readOnly={!!name} />
      <Input
        label={t("Value")}
        name="value"
        type="password"
        autoComplete="new-password"
        required
        hint={t("It cannot be read back.")}
      />
    </>
  );
  return (
    <Card
      title={t("Secrets")}
      actions={
        edits && (
          <Ask label={t("Add")} icon={Plus} verb={t("Save")} act={set}>
            {fields()}
          </Ask>
        )
      }
    >
      <List
        query={secrets}
        rowKey={(s) => s.name}
        empty="None"
        columns={[
          ["Name", (s) => <b>{s.name}</b>],
          ["User", (s) => s.updated_by],
          ["Changed", (s) => <When at={s.updated_at} />],
          [
            null,
            (s) =>
              edits && (
                <>
                  <Ask label={t("Change")} verb={t("Save")} act={set}>
                    {fields(s.name)}
                  </Ask>
                  <Remove
                    name={s.name}
                    act={() => api.DELETE("/projects/{project}/secrets/{name}", named(project, s.name))}
                  />
                </>
              ),
          ],
        ]}
      />
    </Card>
  );
}

const PoolTasks = ({ tasks }: { tasks: Schema["PoolTask"][] | null }) => (
  <span className="row">
    {tasks?.map((k, i) => (
      <Link key={i} href={runLink(k.run, k.task)}>
        {k.task}
      </Link>
    ))}
  </span>
);

export function Pools({ project }: InProject) {
  const operates = useCaller().may("operator", project);
  const pools = useApi("get", "/projects/{project}/pools", on(project), live);
  return (
    <Card title={t("Pools")} actions={<Define project={project} />}>
      <List
        query={pools}
        rowKey={(p) => p.name}
        empty="None"
        columns={[
          ["Name", (p) => <b>{p.name}</b>],
          ["Slots", (p) => t("{0} of {1}", p.holders?.length ?? 0, p.size)],
          ["Running", (p) => <PoolTasks tasks={p.holders} />],
          ["Waiting", (p) => <PoolTasks tasks={p.waiting} />],
          [
            null,
            (p) =>
              operates && (
                <Ask
                  label={t("Change")}
                  verb={t("Save")}
                  act={(a) =>
                    api.PUT("/projects/{project}/pools/{name}", {
                      ...named(project, p.name),
                      body: { size: a.number("size") ?? 0 },
                    })
                  }
                >
                  <Input
                    label={t("Slots")}
                    name="size"
                    type="number"
                    min={0}
                    required
                    defaultValue={p.size}
                    hint={t("It lasts until the project is next applied.")}
                  />
                </Ask>
              ),
          ],
        ]}
      />
    </Card>
  );
}

export function BusinessDates({ project }: InProject) {
  const operates = useCaller().may("operator", project);
  const dates = useApi("get", "/projects/{project}/business-dates", on(project));
  return (
    <Card title={t("Business dates")} actions={<Define project={project} />}>
      <List
        query={dates}
        rowKey={(d) => d.name}
        empty="None"
        columns={[
          ["Name", (d) => <b>{d.name}</b>],
          ["Date", (d) => d.date],
          ["Calendar", (d) => d.calendar],
          [
            "Changed",
            (d) => (
              <>
                <When at={d.moved_at} /> {d.moved_by}
              </>
            ),
          ],
          [
            null,
            (d) =>
              operates && (
                <Ask
                  label={t("Change")}
                  verb={t("Save")}
                  act={(a) =>
                    api.PUT("/projects/{project}/business-dates/{name}", {
                      ...named(project, d.name),
                      body: { date: a.text("date") },
                    })
                  }
                >
                  <Input label={t("Date")} name="date" type="date" required defaultValue={d.date} />
                </Ask>
              ),
          ],
        ]}
      />
    </Card>
  );
}

export function Alerts({ project }: InProject) {
  const operates = useCaller().may("operator", project);
  const paging = usePaging();
  const objects = useApi("get", "/projects/{project}/objects", on(project));
  const alerts = useApi("get", "/alerts", { params: { query: { project, cursor: paging.cursor } } }, live);
  const test = async (name: string) => {
    const { data } = await api.POST("/projects/{project}/alert-groups/{name}/test", named(project, name));
    const failures = data?.items?.filter((c) => c.error).map((c) => `${c.channel}: ${c.error}`);
    if (failures?.length) throw new Error(failures.join("\n"));
    return t("Succeeded");
  };
  return (
    <>
      <Card title={t("Alert groups")} actions={<Define project={project} />}>
        <Loaded query={objects}>
          {(o) => (
            <Table
              rows={o.alert_groups}
              rowKey={String}
              empty="None"
              columns={[
                ["Name", (name) => <b>{name}</b>],
                ["Result", (name) => operates && <Test run={() => test(name)} />],
              ]}
            />
          )}
        </Loaded>
      </Card>
      <Card title={t("Alerts")}>
        <List
          query={alerts}
          paging={paging}
          empty="None"
          columns={[
            ["Time", (a) => <When at={a.message.at} />],
            ["What", ({ message: m }) => (m.run ? <Link href={runLink(m.run, m.task)}>{m.title}</Link> : m.title)],
            ["Alert group", (a) => a.group && `${a.group} (${a.channel})`],
            ["Result", (a) => a.error ?? a.state],
          ]}
        />
      </Card>
    </>
  );
}

/** asBytes sends the chosen file as it is, in place of JSON. */
export const asBytes = (a: Answers) => ({
  body: "",
  bodySerializer: () => a.data.get("file"),
  headers: { "Content-Type": "application/octet-stream" },
});
export const fileName = (a: Answers) => (a.data.get("file") as File).name;

export function Resources({ project }: InProject) {
  const edits = useCaller().may("editor", project);
  const uploads = useApi("get", "/projects/{project}/uploads", on(project));
  const at = (path: string) => ({ params: { path: { project }, query: { path } } });
  return (
    <Card
      title={t("Resources")}
      actions={
        edits && (
          <Ask
            label={t("Upload")}
            icon={Plus}
            act={(a) =>
              api.PUT("/projects/{project}/uploads", { ...at(a.optional("path") ?? fileName(a)), ...asBytes(a) })
            }
          >
            <Input label={t("File")} name="file" type="file" required />
            <Input label={t("Path")} name="path" hint={t("By default, the file's name.")} />
          </Ask>
        )
      }
    >
      <List
        query={uploads}
        rowKey={(u) => u.path}
        empty="None"
        columns={[
          ["Path", (u) => <code>{u.path}</code>],
          ["Bytes", (u) => u.size.toLocaleString()],
          ["User", (u) => u.actor],
          ["Changed", (u) => <When at={u.updated} />],
          [
            null,
            (u) => edits && <Remove name={u.path} act={() => api.DELETE("/projects/{project}/uploads", at(u.path))} />,
          ],
        ]}
      />
    </Card>
  );
}
