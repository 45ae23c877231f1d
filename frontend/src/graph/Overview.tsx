import { useReactFlow, ViewportPortal, type XYPosition } from "@xyflow/react";
import type { MouseEvent } from "react";
import { toneOf } from "../ui/State";
import type { Box } from "./BoxNode";
import { nodeSize, type Direction, type Link } from "./layout";

const { width, height } = nodeSize;

const rectangle = `h${width}v${height}h${-width}z`;

/** Each tone has an outline of its own, so that none is told by colour alone. Idle boxes are hollow. */
const shapes: Record<string, string> = {
  bad: `m0,${height / 2}l${width / 2},${-1.5 * height}l${width / 2},${1.5 * height}l${-width / 2},${1.5 * height}z`,
  busy: `l${width},${height / 2}l${-width},${height / 2}z`,
  warn: `m0,${height}l${width / 2},${-1.5 * height}l${width / 2},${1.5 * height}z`,
};

interface Props {
  boxes: Box[];
  links: Link[];
  direction: Direction;
  cornerOf: (id: string) => XYPosition;
  onSelect: (id: string) => void;
}

/** Overview draws a large graph from too far to read, as a few paths and not thousands of elements. A click moves in on a box. */
export function Overview({ boxes, links, direction, cornerOf, onSelect }: Props) {
  const { screenToFlowPosition, setCenter } = useReactFlow();
  const at = (id: string, across: number, down: number) => {
    const { x, y } = cornerOf(id);
    return `${Math.round(x + across * width)},${Math.round(y + down * height)}`;
  };
  const line = ({ from, to }: Link) =>
    direction === "right" ? `M${at(from, 1, 0.5)}L${at(to, 0, 0.5)}` : `M${at(from, 0.5, 1)}L${at(to, 0.5, 0)}`;
  const moveIn = (e: MouseEvent) => {
    const click = screenToFlowPosition({ x: e.clientX, y: e.clientY });
    const distance = ({ id }: Box) =>
      Math.hypot(cornerOf(id).x + width / 2 - click.x, cornerOf(id).y + height / 2 - click.y);
    e.stopPropagation();
    onSelect(boxes.reduce((a, b) => (distance(b) < distance(a) ? b : a)).id);
    void setCenter(click.x, click.y, { zoom: 0.8 });
  };
  return (
    <ViewportPortal>
      <svg className="overview" aria-hidden>
        <path className="links" d={links.map(line).join("")} />
        {[...Map.groupBy(boxes, (box) => (box.state ? toneOf(box.state) : ""))].map(([tone, group]) => (
          <path
            key={tone}
            className={`boxes ${tone}`}
            onClick={moveIn}
            d={group.map(({ id }) => `M${at(id, 0, 0)}${shapes[tone] ?? rectangle}`).join("")}
          />
        ))}
      </svg>
    </ViewportPortal>
  );
}
