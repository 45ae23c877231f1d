import {
  Background,
  Controls,
  Handle,
  MarkerType,
  Position,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useStore,
  type Node,
  type NodeProps,
  type ReactFlowProps,
} from "@xyflow/react";
import "@xyflow/react/dist/style.css";
import { useEffect, useMemo, type ReactNode } from "react";
import { t } from "../i18n";
import "./graph.css";
import { nodeSize, place, type Link } from "./layout";

export type Box = { id: string; title: string; detail?: string; tone?: string; icon?: ReactNode; mark?: ReactNode };

function BoxNode({ data, isConnectable }: NodeProps<Node<Box>>) {
  return (
    <div className={`box ${data.tone ?? ""}`} title={data.title}>
      <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
      {data.icon}
      <div>
        <b>{data.title}</b>
        <small>{data.detail}</small>
      </div>
      {data.mark}
      <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
    </div>
  );
}

const nodeTypes = { box: BoxNode };
const fit = { maxZoom: 1, padding: 0.08 };
// With sizes and handles given, no node has to be measured before its edges are drawn.
const geometry = {
  ...nodeSize,
  measured: nodeSize,
  handles: [
    { type: "target" as const, position: Position.Left, x: -5, y: nodeSize.height / 2 - 5, width: 10, height: 10 },
    {
      type: "source" as const,
      position: Position.Right,
      x: nodeSize.width - 5,
      y: nodeSize.height / 2 - 5,
      width: 10,
      height: 10,
    },
  ],
};

export const linkId = (l: Link) => JSON.stringify([l.from, l.to]);

interface Props {
  boxes: Box[];
  links: Link[];
  /** The ids of the boxes and links that are selected. */
  selected?: (string | undefined)[];
  onSelect?: (id: string) => void;
  /** An embedded graph leaves the wheel to the page. */
  embedded?: boolean;
  flow?: ReactFlowProps<Node<Box>>;
}

function Canvas({ boxes, links, selected = [], onSelect, embedded, flow }: Props) {
  const shape = JSON.stringify([boxes.map((b) => b.id), links]);
  const places = useMemo(() => place(...(JSON.parse(shape) as [string[], Link[]])), [shape]);
  const { fitView } = useReactFlow();
  const width = useStore((s) => s.width);
  useEffect(() => void fitView(fit), [shape, width, fitView]);
  return (
    <ReactFlow
      nodes={boxes.map((data) => ({
        ...geometry,
        id: data.id,
        type: "box",
        data,
        ariaLabel: data.title,
        position: places.get(data.id) ?? { x: 0, y: 0 },
        selected: selected.includes(data.id),
      }))}
      edges={links.map((l) => ({
        id: linkId(l),
        source: l.from,
        target: l.to,
        selected: selected.includes(linkId(l)),
        markerEnd: { type: MarkerType.ArrowClosed },
      }))}
      onNodesChange={(changes) => changes.forEach((c) => c.type === "select" && c.selected && onSelect?.(c.id))}
      nodeTypes={nodeTypes}
      nodesDraggable={false}
      nodesConnectable={false}
      edgesFocusable={false}
      deleteKeyCode={null}
      fitView
      fitViewOptions={fit}
      minZoom={0.05}
      onlyRenderVisibleElements={boxes.length > 200}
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
      <Background gap={20} />
      <Controls showInteractive={false} fitViewOptions={fit} />
    </ReactFlow>
  );
}

/** Graph lays boxes out from left to right, and can be panned and zoomed. */
export function Graph(props: Props) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}
