import type { KeyboardEvent } from "react";
import { Graph, linkId } from "../../graph/Graph";
import type { Link } from "../../graph/layout";
import { Unfolded } from "../../graph/TaskGraph";
import type { taskGraph } from "../../graph/tasks";
import { t } from "../../i18n";
import { Empty } from "../../ui/feedback";
import { useView } from "../../ui/links";
import { dragType } from "./Palette";
import type { Working } from "./useWork";

interface Props {
  graph: ReturnType<typeof taskGraph>;
  /** What is selected: a link, or else some boxes. */
  link?: Link;
  boxes: string[];
  work: Working;
  select: (boxes: string[]) => void;
  open: (box: string) => void;
  add: (type: string) => void;
  connect: (from: string, to: string) => void;
  remove: () => void;
}

/** Canvas is the graph of the tasks, which the mouse and the keyboard change. */
export function Canvas({ graph, link, boxes, work, select, open, add, connect, remove }: Props) {
  const [, show] = useView();
  const press = (e: KeyboardEvent<HTMLElement>) => {
    if (e.key === "Delete" || e.key === "Backspace") {
      remove();
      // The focus would otherwise leave with what was removed.
      e.currentTarget.focus();
    } else if ((e.ctrlKey || e.metaKey) && e.key.toLowerCase() === "z") (e.shiftKey ? work.redo : work.undo)?.();
  };
  return (
    <div
      className="pane editable folding"
      role="group"
      aria-label={t("Canvas")}
      onDragOver={(e) => e.dataTransfer.types.includes(dragType) && e.preventDefault()}
      onDrop={(e) => e.dataTransfer.types.includes(dragType) && add(e.dataTransfer.getData(dragType))}
      tabIndex={-1}
      onKeyDown={press}
    >
      {graph.boxes.length === 0 ? (
        <Empty>{t("Drag a task type here, or click one.")}</Empty>
      ) : (
        <Graph
          {...graph}
          selected={link ? [linkId(link)] : boxes}
          onSelection={select}
          flow={{
            nodesConnectable: true,
            edgesFocusable: true,
            connectionRadius: 60,
            onConnect: (c) => connect(c.source, c.target),
            onEdgesChange: (changes) =>
              changes.forEach((c) => c.type === "select" && c.selected && show({ link: c.id, task: undefined })),
            onPaneClick: () => select([]),
            onNodeDoubleClick: (_, node) => open(node.id),
          }}
        />
      )}
      <Unfolded />
    </div>
  );
}
