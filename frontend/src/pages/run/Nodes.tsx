import { useApi, type Task } from "../../api/client";
import { t } from "../../i18n";
import { Failure, Loaded } from "../../ui/feedback";
import { asText, took } from "../../ui/format";
import { useView } from "../../ui/links";
import { StateIcon } from "../../ui/State";
import { List } from "../../ui/Table";
import { useItems, type OfTask } from "./Items";
import { useLog } from "./useLog";

function NodeLog({ id, task, item }: OfTask & { item: number }) {
  const log = useLog({ id, task: task.name, item, attempt: 0 }, "", 64 << 10);
  return log.error ? <Failure error={log.error} /> : <pre className="code">{log.text}</pre>;
}

export const nodeDetail = (n: Task) =>
  [n.type, n.outputs?.rows !== undefined && t("Rows: {0}", asText(n.outputs.rows)), took(n)]
    .filter(Boolean)
    .join(" · ");

function Node({ node, open, ...of }: OfTask & { node: Task; open: boolean }) {
  const [, change] = useView();
  const toggle = () => change({ task: of.task.name, item: open ? undefined : String(node.item) });
  return (
    <div className="task-node">
      <span className="tight">
        <StateIcon state={node.state} />
        <button className="link" title={node.node} aria-expanded={open} onClick={toggle}>
          {node.name}
        </button>
      </span>
      <small>{nodeDetail(node)}</small>
      {node.error && <p>{node.error}</p>}
      {open && node.item && <NodeLog key={node.attempts} {...of} item={node.item} />}
    </div>
  );
}

/** OneNode is a node alone, with its own lines of the log. */
function OneNode({ item, ...of }: OfTask & { item: number }) {
  const found = useApi(
    "get",
    "/runs/{id}/tasks/{task}/items",
    {
      params: {
        path: { id: of.id, task: of.task.name },
        query: { cursor: item > 1 ? String(item - 1) : undefined, limit: 1 },
      },
    },
    { refetchInterval: of.task.ended_at ? 5000 : 1000 },
  );
  return <Loaded query={found}>{({ items }) => items?.[0] && <Node {...of} node={items[0]} open />}</Loaded>;
}

/** Nodes lists the models and tests of a dbt task. A click on one shows it alone. */
export function Nodes(of: OfTask) {
  const [view] = useView();
  const items = useItems(of);
  const item = Number(view.item);
  return item ? (
    <div className="stack padded">
      <OneNode key={item} {...of} item={item} />
    </div>
  ) : (
    <List {...items} empty="None" columns={[["Name", (node) => <Node {...of} node={node} open={false} />]]} />
  );
}
