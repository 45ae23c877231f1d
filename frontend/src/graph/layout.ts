export interface Link {
  from: string;
  to: string;
  /** It was worked out from tables, and not written. */
  inferred?: boolean;
  /** The table that it was inferred from. */
  table?: string;
}

export const nodeSize = { width: 196, height: 52 };

/** The distance from one node to the next: along the flow, and across it. */
const steps = {
  right: { along: nodeSize.width + 52, across: nodeSize.height + 22 },
  down: { along: nodeSize.height + 40, across: nodeSize.width + 20 },
};
export type Direction = keyof typeof steps;

/** A rank counts along the flow, and a lane across it. */
export interface Place {
  rank: number;
  lane: number;
}

export interface Layout {
  places: Map<string, Place>;
  /** For each link, in order, where it passes the ranks between its ends. */
  routes: Place[][];
}

/** A link that passes a rank takes this much of a lane. */
const passage = 0.16;
/** In a larger graph links go straight, since routes would cost more than they show. */
const mostRouted = 300;

const mean = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0) / (numbers.length || 1);

/** spread moves things apart until none overlap, keeping their order and their middle. */
function spread<Slot extends { lane: number; width: number }>(slots: Slot[]): Slot[] {
  let edge = -Infinity;
  const apart = slots
    .toSorted((a, b) => a.lane - b.lane)
    .map((slot) => {
      const lane = Math.max(slot.lane, edge + slot.width / 2);
      edge = lane + slot.width / 2;
      return { ...slot, lane };
    });
  const drift = mean(apart.map((s) => s.lane)) - mean(slots.map((s) => s.lane));
  return apart.map((slot) => ({ ...slot, lane: slot.lane - drift }));
}

/** place puts each node in the rank after its last parent, level with its parents where there is room. Cycles are cut where they are met. */
export function place(ids: string[], links: Link[]): Layout {
  const routed = links.map((link) => ({ ...link, route: [] as Place[] }));
  const parents = Map.groupBy(routed, (l) => l.to);
  const children = Map.groupBy(routed, (l) => l.from);
  const unmet = new Map(ids.map((id) => [id, parents.get(id)?.length ?? 0]));
  const places = new Map<string, Place>();
  const laneOf = (l: (typeof routed)[number]) => (l.route.at(-1) ?? places.get(l.from))?.lane;
  // A wider rank spills into the next, so that a great fan is a block and not a line.
  const widest = Math.max(16, Math.ceil(Math.sqrt(3 * ids.length)));
  // Links that name their tables need room for the names.
  const pace = links.some((l) => l.table) ? 1.4 : 1;
  const ready = ids.filter((id) => unmet.get(id) === 0);
  for (let rank = 0; unmet.size > 0; rank++) {
    const members = ready.length > 0 ? ready.splice(0, widest) : [...unmet.keys()].slice(0, 1);
    members.forEach((id) => unmet.delete(id));
    const passing = links.length > mostRouted ? [] : routed.filter((l) => places.has(l.from) && unmet.has(l.to));
    const slots = spread([
      ...members.map((id) => ({
        lane: mean((parents.get(id) ?? []).flatMap((l) => laneOf(l) ?? [])),
        width: 1,
        take: (at: Place) => void places.set(id, at),
      })),
      ...passing.map((l) => ({ lane: laneOf(l) ?? 0, width: passage, take: (at: Place) => void l.route.push(at) })),
    ]);
    for (const { lane, take } of slots) take({ rank: rank * pace, lane });
    for (const { to } of members.flatMap((id) => children.get(id) ?? [])) {
      const left = unmet.get(to);
      if (left === undefined) continue;
      unmet.set(to, left - 1);
      if (left === 1) ready.push(to);
    }
  }
  return { places, routes: routed.map((l) => l.route) };
}

/** directionFor is to the right, unless the graph would be small and downwards shows it larger. */
export function directionFor({ places }: Layout, width: number, height: number): Direction {
  const all = [...places.values()];
  const ranks = Math.max(0, ...all.map((p) => p.rank)) + 1;
  const lanes = Math.max(0, ...all.map((p) => p.lane)) - Math.min(0, ...all.map((p) => p.lane)) + 1;
  const right = Math.min(width / (ranks * steps.right.along), height / (lanes * steps.right.across));
  const down = Math.min(height / (ranks * steps.down.along), width / (lanes * steps.down.across));
  return right < 0.9 && down > right ? "down" : "right";
}

export function positionOf({ rank, lane }: Place, direction: Direction) {
  const [along, across] = [rank * steps[direction].along, lane * steps[direction].across];
  return direction === "right" ? { x: along, y: across } : { x: across, y: along };
}
