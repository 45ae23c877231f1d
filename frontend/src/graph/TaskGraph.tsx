import { FoldHorizontal } from "lucide-react";
import { t } from "../i18n";
import { useView } from "../ui/links";
import { Graph } from "./Graph";
import { taskGraph, type TaskLike } from "./tasks";
import { boxOf, foldUses } from "./uses";

interface Props {
  tasks: TaskLike[];
  breakpoints?: Set<string>;
  selected?: TaskLike;
  select?: (name: string) => void;
  embedded?: boolean;
}

/** Unfolded has a button to fold each use that is open. */
export function Unfolded() {
  const [view, change] = useView();
  const opened = view.open?.split(",") ?? [];
  return (
    <div className="row opened">
      {opened.map((use) => (
        <button key={use} onClick={() => change({ open: opened.filter((other) => other !== use).join() })}>
          <FoldHorizontal />
          {t("Fold {0}", use)}
        </button>
      ))}
    </div>
  );
}

/** TaskGraph draws each use of a template as one box, which a click opens. */
export function TaskGraph({ tasks, breakpoints, selected, select, embedded }: Props) {
  const [view, change] = useView();
  const opened = view.open?.split(",") ?? [];
  const shown = foldUses(tasks, opened);
  const choose = (name: string) => {
    const members = shown.find((task) => task.name === name)?.members;
    if (members) change({ open: [...opened, name].join() });
    const task = members?.find((k) => k.state === "failed") ?? members?.[0];
    select?.(task?.name ?? name);
  };
  return (
    <div className="folding">
      <Graph
        {...taskGraph(shown, breakpoints)}
        selected={selected && [boxOf(selected, opened)]}
        onSelect={choose}
        embedded={embedded}
        // A box that is selected already reports no change.
        flow={{ onNodeClick: (_, node) => node.selected && choose(node.id) }}
      />
      <Unfolded />
    </div>
  );
}
