import { BaseEdge, getBezierPath, Position, type EdgeProps } from "@xyflow/react";
import { nodeSize, steps } from "./layout";

/** Arrow bows round the ranks that it passes, where a straight line would hide behind their boxes. */
export function Arrow(edge: EdgeProps) {
  const { sourceX, sourceY, targetX, targetY } = edge;
  const right = edge.sourcePosition === Position.Right;
  const [along, across] = right ? [targetX - sourceX, targetY - sourceY] : [targetY - sourceY, targetX - sourceX];
  const breadth = right ? nodeSize.height : nodeSize.width;
  const hidden = along > steps[right ? "right" : "down"].along && Math.abs(across) < breadth / 2;
  const point = (forward: number, aside: number) =>
    right ? `${sourceX + forward},${sourceY + aside}` : `${sourceX + aside},${sourceY + forward}`;
  const aside = -(breadth / 2 + 10);
  const path = hidden
    ? `M${point(0, 0)} C${point(20, 0)} ${point(10, aside)} ${point(44, aside)} L${point(along - 44, aside)} C${point(along - 20, aside)} ${point(along - 30, across)} ${point(along, across)}`
    : getBezierPath(edge)[0];
  return <BaseEdge path={path} markerEnd={edge.markerEnd} interactionWidth={edge.selectable ? 20 : 0} />;
}
