import { useQuery } from "@tanstack/react-query";
import { ShieldCheck, ShieldX } from "lucide-react";
import { api, type Task } from "../../api/client";
import type { Box, Mark } from "../../graph/BoxNode";
import { Graph } from "../../graph/Graph";
import { t } from "../../i18n";
import { Empty, Loaded } from "../../ui/feedback";
import { useView } from "../../ui/links";
import type { OfTask } from "./Items";
import { nodeDetail } from "./Nodes";

async function readNodes(id: string, task: string) {
  const all: Task[] = [];
  let cursor: string | undefined;
  do {
    const { data } = await api.GET("/runs/{id}/tasks/{task}/items", {
      params: { path: { id, task }, query: { cursor, limit: 1000 } },
    });
    all.push(...(data?.items ?? []));
    cursor = data?.next;
  } while (cursor);
  return all;
}

const idOf = (node: Task) => node.node ?? node.name;

function marksOf(tests: Task[] = []): Mark[] {
  if (tests.some((test) => test.state === "failed"))
    return [{ icon: ShieldX, label: t("A check failed"), tone: "bad" }];
  const passed = tests.length > 0 && tests.every((test) => test.state === "succeeded");
  return passed ? [{ icon: ShieldCheck, label: t("Checks passed"), tone: "good" }] : [];
}

/** graphOf makes a test a mark on the models that it reads. Only one whose models are not there gets a box. */
function graphOf(nodes: Task[]) {
  const ids = new Set(nodes.map(idOf));
  const needsOf = (node: Task) => (node.needs ?? []).filter((id) => ids.has(id));
  const isMark = (node: Task) => node.type.endsWith("test") && needsOf(node).length > 0;
  const tested = nodes.filter(isMark).flatMap((test) => needsOf(test).map((model) => ({ model, test })));
  const tests = Map.groupBy(tested, ({ model }) => model);
  const drawn = nodes.filter((node) => !isMark(node));
  return {
    boxes: drawn.map((node): Box => ({
      id: idOf(node),
      title: node.name,
      detail: nodeDetail(node),
      state: node.state,
      marks: marksOf(tests.get(idOf(node))?.map(({ test }) => test)),
    })),
    links: drawn.flatMap((node) => needsOf(node).map((from) => ({ from, to: idOf(node) }))),
  };
}

/** NodeGraph draws the models that a dbt task has begun. A click on one shows it in the task's panel. */
export function NodeGraph({ id, task }: OfTask) {
  const [view, change] = useView();
  const nodes = useQuery({
    queryKey: ["nodes", id, task.name, task.ended_at],
    queryFn: () => readNodes(id, task.name),
    refetchInterval: task.ended_at ? false : 1000,
    placeholderData: (before) => before,
  });
  return (
    <Loaded query={nodes}>
      {(all) =>
        all.length === 0 ? (
          <Empty>{t("None")}</Empty>
        ) : (
          <Graph
            {...graphOf(all)}
            selected={all.filter((node) => String(node.item) === view.item).map(idOf)}
            onSelect={(chosen) =>
              change({ task: task.name, panel: "items", item: String(all.find((node) => idOf(node) === chosen)?.item) })
            }
          />
        )
      }
    </Loaded>
  );
}
