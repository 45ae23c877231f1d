import { BaseEdge, Position, type Edge, type EdgeProps } from "@xyflow/react";
import { nodeSize, positionOf, type Place } from "./layout";

/** Arrow curves from rank to rank, and runs straight between the boxes of those that it passes. */
export function Arrow(edge: EdgeProps<Edge<{ route?: Place[]; labelLine?: number }>>) {
  const right = edge.sourcePosition === Position.Right;
  const { width, height } = nodeSize;
  let [x, y] = [edge.sourceX, edge.sourceY];
  let path = `M${x},${y}`;
  const curveTo = (toX: number, toY: number) => {
    const [midX, midY] = [(x + toX) / 2, (y + toY) / 2];
    path += right ? `C${midX},${y} ${midX},${toY} ${toX},${toY}` : `C${x},${midY} ${toX},${midY} ${toX},${toY}`;
    [x, y] = [toX, toY];
  };
  // Where links cross, names at their middles would cover one another. Those of one table meet at its writer instead.
  const line = 14 * (edge.data?.labelLine ?? 0);
  const label = { label: edge.label, labelX: x + (right ? 72 : 0), labelY: y + line + (right ? -10 : 18) };
  for (const place of edge.data?.route ?? []) {
    const corner = positionOf(place, right ? "right" : "down");
    for (const side of [0, 1])
      curveTo(corner.x + width * (right ? side : 0.5), corner.y + height * (right ? 0.5 : side));
  }
  // It ends with a straight piece, for the arrowhead to sit on.
  curveTo(edge.targetX - (right ? 6 : 0), edge.targetY - (right ? 0 : 6));
  curveTo(edge.targetX, edge.targetY);
  return <BaseEdge path={path} {...label} markerEnd={edge.markerEnd} interactionWidth={edge.selectable ? 20 : 0} />;
}
