import { useState } from "react";
import { useApi } from "../../api/client";
import { Failure } from "../../ui/feedback";
import { asText, took } from "../../ui/format";
import { State } from "../../ui/State";
import { List, usePaging } from "../../ui/Table";
import { useLog } from "./useLog";

interface Place {
  id: string;
  task: string;
}

function NodeLog(at: Place & { item: number }) {
  const log = useLog({ ...at, attempt: 0 }, "", 64 << 10);
  return log.error ? <Failure error={log.error} /> : <pre className="code">{log.text}</pre>;
}

/** Nodes lists the models and tests of a dbt task. A click on one shows its own lines of the log. */
export function Nodes({ live, ...path }: Place & { live: boolean }) {
  const paging = usePaging();
  const [open, setOpen] = useState<number>();
  const nodes = useApi(
    "get",
    "/runs/{id}/tasks/{task}/items",
    { params: { path, query: { cursor: paging.cursor } } },
    { refetchInterval: live ? 1000 : 5000 },
  );
  return (
    <List
      query={nodes}
      paging={paging}
      empty="None"
      columns={[
        [
          "Name",
          (n) => (
            <div className="task-node">
              <button
                title={n.node}
                aria-expanded={open === n.item}
                onClick={() => setOpen(open === n.item ? undefined : n.item)}
              >
                {n.name}
              </button>{" "}
              <span className="tag">{n.type}</span>
              {n.error && <small>{n.error}</small>}
              {n.item && open === n.item ? <NodeLog key={n.attempts} {...path} item={n.item} /> : null}
            </div>
          ),
        ],
        ["State", (n) => <State state={n.state} />],
        ["Rows", (n) => asText(n.outputs?.rows ?? "")],
        ["Duration", took],
      ]}
    />
  );
}
