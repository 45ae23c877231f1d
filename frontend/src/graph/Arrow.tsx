import { BaseEdge, Position, type Edge, type EdgeProps } from "@xyflow/react";
import { nodeSize, positionOf, type Place } from "./layout";

/** Arrow curves from rank to rank, and runs straight between the boxes of those that it passes. */
export function Arrow(edge: EdgeProps<Edge<{ route?: Place[] }>>) {
  const right = edge.sourcePosition === Position.Right;
  const { width, height } = nodeSize;
  let [x, y] = [edge.sourceX, edge.sourceY];
  let path = `M${x},${y}`;
  const curveTo = (toX: number, toY: number) => {
    const [midX, midY] = [(x + toX) / 2, (y + toY) / 2];
    path += right ? `C${midX},${y} ${midX},${toY} ${toX},${toY}` : `C${x},${midY} ${toX},${midY} ${toX},${toY}`;
    [x, y] = [toX, toY];
  };
  const next = edge.data?.route?.[0] && positionOf(edge.data.route[0], right ? "right" : "down");
  const [nextX, nextY] = next
    ? [next.x + (right ? 0 : width / 2), next.y + (right ? height / 2 : 0)]
    : [edge.targetX, edge.targetY];
  const middle = { labelX: (x + nextX) / 2, labelY: (y + nextY) / 2 };
  for (const place of edge.data?.route ?? []) {
    const corner = positionOf(place, right ? "right" : "down");
    for (const side of [0, 1])
      curveTo(corner.x + width * (right ? side : 0.5), corner.y + height * (right ? 0.5 : side));
  }
  // It ends with a straight piece, for the arrowhead to sit on.
  curveTo(edge.targetX - (right ? 6 : 0), edge.targetY - (right ? 0 : 6));
  curveTo(edge.targetX, edge.targetY);
  return (
    <BaseEdge
      path={path}
      {...middle}
      label={edge.label}
      markerEnd={edge.markerEnd}
      interactionWidth={edge.selectable ? 20 : 0}
    />
  );
}
