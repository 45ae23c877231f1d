import { Handle, Position, type Node, type NodeProps } from "@xyflow/react";
import type { LucideIcon } from "lucide-react";
import { memo } from "react";
import { StateIcon, toneOf } from "../ui/State";
import { nodeSize, type Direction } from "./layout";

export interface Mark {
  icon: LucideIcon;
  label: string;
  tone: string;
}

/** A box shows a state, or else an icon. */
export type Box = {
  id: string;
  title: string;
  detail?: string;
  state?: string;
  icon?: LucideIcon;
  marks?: Mark[];
  stacked?: boolean;
};

export function MarkIcon({ icon: Icon, label, tone }: Mark) {
  return (
    <span title={label}>
      <Icon className={`state-icon ${tone}`} role="img" aria-label={label} />
    </span>
  );
}

function View({
  data,
  isConnectable,
  targetPosition = Position.Left,
  sourcePosition = Position.Right,
}: NodeProps<Node<Box>>) {
  return (
    <div className={`box ${data.state ? toneOf(data.state) : ""} ${data.stacked ? "stacked" : ""}`} title={data.title}>
      <Handle type="target" position={targetPosition} isConnectable={isConnectable} />
      {data.state ? <StateIcon state={data.state} /> : data.icon && <data.icon />}
      <div>
        <b>{data.title}</b>
        <small>{data.detail}</small>
      </div>
      {data.marks?.map((mark) => (
        <MarkIcon key={mark.label} {...mark} />
      ))}
      <Handle type="source" position={sourcePosition} isConnectable={isConnectable} />
    </div>
  );
}

export const BoxNode = memo(View);

/** With its size and handles given, no node has to be measured before its edges are drawn. */
export function geometryOf(direction: Direction) {
  const { width, height } = nodeSize;
  const right = direction === "right";
  const [targetPosition, sourcePosition] = right ? [Position.Left, Position.Right] : [Position.Top, Position.Bottom];
  const around = (x: number, y: number) => ({ x: x - 1, y: y - 1, width: 2, height: 2 });
  return {
    ...nodeSize,
    measured: nodeSize,
    targetPosition,
    sourcePosition,
    handles: [
      { type: "target" as const, position: targetPosition, ...(right ? around(0, height / 2) : around(width / 2, 0)) },
      {
        type: "source" as const,
        position: sourcePosition,
        ...(right ? around(width, height / 2) : around(width / 2, height)),
      },
    ],
  };
}
