import { useApi, type Task } from "../../api/client";
import { t } from "../../i18n";
import { asText, took } from "../../ui/format";
import { useView } from "../../ui/links";
import { State, StateIcon, stateName } from "../../ui/State";
import { List, usePaging } from "../../ui/Table";

export interface OfTask {
  id: string;
  task: Task;
}

const states = [
  "failed",
  "running",
  "waiting",
  "pending",
  "succeeded",
  "skipped",
  "cancelled",
  "upstream_failed",
  "disabled",
] as const;

/** useItems reads a page of a task's items, in the state that the address names. */
export function useItems({ id, task }: OfTask) {
  const paging = usePaging();
  const [view] = useView();
  const state = states.find((s) => s === view.state);
  const query = useApi(
    "get",
    "/runs/{id}/tasks/{task}/items",
    { params: { path: { id, task: task.name }, query: { cursor: paging.cursor, state: state && [state] } } },
    { refetchInterval: task.ended_at ? 5000 : 1000 },
  );
  return { query, paging };
}

/** ItemFilter has a button for each state that items are in. */
export function ItemFilter({ task }: { task: Task }) {
  const [view, change] = useView();
  const choose = (state?: string) => change({ task: task.name, state });
  return (
    <div className="row filter" role="group" aria-label={t("State")}>
      <button aria-pressed={!view.state} onClick={() => choose()}>
        {t("All states")}
      </button>
      {states
        .filter((state) => task.items?.[state] || state === view.state)
        .map((state) => (
          <button key={state} aria-pressed={state === view.state} onClick={() => choose(state)}>
            <span aria-hidden>
              <StateIcon state={state} />
            </span>
            {stateName(state)} {task.items?.[state] ?? 0}
          </button>
        ))}
    </div>
  );
}

const valuesOf = (item: Task) =>
  Object.entries(item.values ?? {})
    .map(([key, value]) => `${key}=${asText(value)}`)
    .join(" ");

/** Items lists those of a fan-out. */
export function Items({ open, ...of }: OfTask & { open: (item?: number) => void }) {
  return (
    <List
      {...useItems(of)}
      empty="None"
      columns={[
        ["Item", (i) => <button onClick={() => open(i.item)}>#{i.item}</button>],
        [
          "Values",
          (i) => (
            <div className="task-node">
              <code>{valuesOf(i)}</code>
              {i.error && <small>{i.error}</small>}
            </div>
          ),
        ],
        ["State", (i) => <State state={i.state} />],
        ["Duration", took],
      ]}
    />
  );
}
