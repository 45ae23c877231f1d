import {
  Background,
  Controls,
  MarkerType,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useStore,
  type Node,
  type NodeChange,
  type ReactFlowProps,
} from "@xyflow/react";
import "@xyflow/react/dist/style.css";
import { useEffect, useMemo } from "react";
import { t } from "../i18n";
import { Arrow } from "./Arrow";
import { BoxNode, geometryOf, type Box } from "./BoxNode";
import "./graph.css";
import { directionFor, place, positionOf, type Link } from "./layout";
import { Overview } from "./Overview";

const nodeTypes = { box: BoxNode };
const edgeTypes = { default: Arrow };
const markerEnd = { type: MarkerType.ArrowClosed, color: "var(--edge)" };
const fit = { maxZoom: 1, padding: 0.08, includeHiddenNodes: true };
/** With more boxes than this, only those in view are made, and from afar none. */
const many = 200;
const readableZoom = 0.55;

export const linkId = (l: Link) => JSON.stringify([l.from, l.to]);

function tablesBySource(links: Link[]) {
  const named = Map.groupBy(
    links.filter((l) => l.table),
    (l) => l.from,
  );
  return new Map([...named].map(([from, own]) => [from, [...new Set(own.map((l) => l.table))]]));
}

interface Props {
  boxes: Box[];
  links: Link[];
  /** The ids of the boxes and links that are selected. */
  selected?: string[];
  onSelect?: (id: string) => void;
  /** With this, several boxes can be selected at once. */
  onSelection?: (ids: string[]) => void;
  /** An embedded graph leaves the wheel to the page. */
  embedded?: boolean;
  flow?: ReactFlowProps<Node<Box>>;
}

function Canvas({ boxes, links, selected = [], onSelect, onSelection, embedded, flow }: Props) {
  const shape = JSON.stringify([boxes.map((b) => b.id), links]);
  const layout = useMemo(() => place(...(JSON.parse(shape) as [string[], Link[]])), [shape]);
  const { places, routes } = layout;
  const tables = tablesBySource(links);
  const { fitView } = useReactFlow();
  const [width, height] = [useStore((s) => s.width), useStore((s) => s.height)];
  const direction = directionFor(layout, width, height);
  const cornerOf = (id: string) => positionOf(places.get(id) ?? { rank: 0, lane: 0 }, direction);
  const large = boxes.length > many;
  const far = useStore((s) => large && (s.transform[2] < readableZoom || s.fitViewQueued || !s.width));
  const geometry = geometryOf(direction);
  // A notice that comes or goes changes the height, which must not undo the way into a large graph.
  const room = large ? 0 : height;
  useEffect(() => void fitView(fit), [shape, width, room, direction, fitView]);
  const select = (changes: NodeChange[]) => {
    const toggled = changes.filter((c) => c.type === "select");
    if (toggled.length === 0) return;
    const added = toggled.filter((c) => c.selected).map((c) => c.id);
    if (added[0]) onSelect?.(added[0]);
    // A click on a link clears the boxes, which must not clear the link in turn.
    const kept = selected.filter((id) => places.has(id) && !toggled.some((c) => c.id === id));
    if (added.length + kept.length > 0) onSelection?.([...kept, ...added]);
  };
  return (
    <ReactFlow
      nodes={boxes.map((data) => ({
        ...geometry,
        id: data.id,
        type: "box",
        data,
        ariaLabel: data.title,
        position: cornerOf(data.id),
        hidden: far,
        selected: selected.includes(data.id),
      }))}
      edges={(far ? [] : links).map((l, i) => ({
        data: { route: routes[i], labelLine: tables.get(l.from)?.indexOf(l.table ?? "") },
        label: l.table && l.table.length > 20 ? `…${l.table.slice(-19)}` : l.table,
        id: linkId(l),
        ariaLabel: l.inferred ? t("{0} → {1}, inferred", l.from, l.to) : `${l.from} → ${l.to}`,
        className: l.inferred ? "inferred" : undefined,
        source: l.from,
        target: l.to,
        selected: selected.includes(linkId(l)),
        selectable: !!flow?.edgesFocusable,
        markerEnd,
      }))}
      onNodesChange={select}
      edgeTypes={edgeTypes}
      multiSelectionKeyCode={onSelection ? ["Control", "Meta", "Shift"] : null}
      selectionKeyCode={null}
      nodeTypes={nodeTypes}
      nodesDraggable={false}
      nodesConnectable={false}
      edgesFocusable={false}
      deleteKeyCode={null}
      fitView
      fitViewOptions={fit}
      minZoom={0.02}
      onlyRenderVisibleElements={large}
      zoomOnDoubleClick={false}
      zoomOnScroll={!embedded}
      preventScrolling={!embedded}
      ariaLabelConfig={{
        "controls.zoomIn.ariaLabel": t("Zoom in"),
        "controls.zoomOut.ariaLabel": t("Zoom out"),
        "controls.fitView.ariaLabel": t("Fit to view"),
      }}
      {...flow}
    >
      {!large && <Background gap={20} />}
      {far && (
        <Overview
          {...{ boxes, links, direction, cornerOf }}
          onSelect={(id) => (onSelection ? onSelection([id]) : onSelect?.(id))}
        />
      )}
      <Controls showInteractive={false} fitViewOptions={fit} />
    </ReactFlow>
  );
}

/** Graph lays boxes out along their links, and can be panned and zoomed. */
export function Graph(props: Props) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}
