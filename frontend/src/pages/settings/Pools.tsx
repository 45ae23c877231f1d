import type { ReactNode } from "react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { api, live, useApi, type Schema } from "../../api/client";
import { onNamed, onProject } from "../../api/project";
import type { FieldProps } from "../../form/editing";
import { nodeAt, setText, textOf } from "../../form/yaml";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Input, type Answers } from "../../ui/forms";
import { runLink } from "../../ui/links";
import { Defined } from "./Defined";
import type { InProject } from "./parts";

const PoolTasks = ({ tasks }: { tasks: Schema["PoolTask"][] | null }) => (
  <span className="row">
    {tasks?.map((k, i) => (
      <Link key={i} href={runLink(k.run, k.task)}>
        {k.task}
      </Link>
    ))}
  </span>
);

function Size({ doc, edit, path }: FieldProps) {
  return (
    <Input
      label={t("Slots")}
      type="number"
      min={1}
      required
      value={textOf(nodeAt(doc, path))}
      onChange={(e) => edit((d) => setText(d, path, e.target.value))}
    />
  );
}

function Resize({ project, pool }: InProject & { pool: Schema["Pool"] }) {
  const resize = (a: Answers) =>
    api.PUT("/projects/{project}/pools/{name}", {
      ...onNamed(project, pool.name),
      body: { size: a.number("size") ?? 0 },
    });
  return (
    <Ask label="Resize for now" of={pool.name} verb="Save" act={resize}>
      <Input
        label={t("Slots")}
        name="size"
        type="number"
        min={0}
        required
        defaultValue={pool.size}
        hint={t("It lasts until the project is next applied.")}
      />
    </Ask>
  );
}

export function Pools({ project }: InProject) {
  const operates = useCaller().may("operator", project);
  const pools = useApi("get", "/projects/{project}/pools", onProject(project), live).data?.items;
  const ofPool =
    (cell: (pool: Schema["Pool"]) => ReactNode) =>
    ({ name }: { name: string }) => {
      const pool = pools?.find((p) => p.name === name);
      return pool && cell(pool);
    };
  return (
    <Defined
      project={project}
      section="pools"
      title="Pools"
      about="A pool limits how many tasks use something at once."
      names={pools?.map((p) => p.name)}
      blank="4"
      Form={Size}
      columns={[
        ["Slots", ofPool((p) => t("{0} of {1}", p.holders?.length ?? 0, p.size))],
        ["Running", ofPool((p) => <PoolTasks tasks={p.holders} />)],
        ["Waiting", ofPool((p) => <PoolTasks tasks={p.waiting} />)],
      ]}
      actions={(entry) => operates && entry.node && ofPool((p) => <Resize project={project} pool={p} />)(entry)}
    />
  );
}
