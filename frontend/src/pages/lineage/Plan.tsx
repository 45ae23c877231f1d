import { Link } from "wouter";
import type { Schema } from "../../api/client";
import { runLink } from "../../ui/links";
import { State } from "../../ui/State";
import { Table } from "../../ui/Table";

export function Plan({ steps }: { steps: Schema["RepairStep"][] | null }) {
  return (
    <Table
      rows={steps}
      empty="Nothing has to run again."
      columns={[
        [
          "Pipeline",
          (s) =>
            s.run ? (
              <Link href={runLink(s.run)}>
                {s.project} / {s.pipeline}
              </Link>
            ) : (
              `${s.project} / ${s.pipeline}`
            ),
        ],
        ["Date", (s) => <time>{s.date}</time>],
        [
          "Tasks",
          (s) =>
            s.tasks?.map((task) => (
              <div key={task.name}>
                <b>{task.name}</b> <small>{task.reason}</small>
              </div>
            )),
        ],
        [
          null,
          (s) =>
            s.state && (
              <span title={s.error}>
                <State state={s.state} />
              </span>
            ),
        ],
      ]}
    />
  );
}
