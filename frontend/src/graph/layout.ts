export interface Link {
  from: string;
  to: string;
}

export const nodeSize = { width: 196, height: 52 };

/** The distance from one node to the next: along the flow, and across it. */
export const steps = {
  right: { along: nodeSize.width + 52, across: nodeSize.height + 22 },
  down: { along: nodeSize.height + 40, across: nodeSize.width + 20 },
};
export type Direction = keyof typeof steps;

/** A node's rank counts along the flow, and its lane across it. */
export type Places = Map<string, { rank: number; lane: number }>;

/** place puts each node in the rank after its last parent, level with its parents where there is room. Cycles are cut where they are met. */
export function place(ids: string[], links: Link[]): Places {
  const parents = Map.groupBy(links, (l) => l.to);
  const children = Map.groupBy(links, (l) => l.from);
  const unmet = new Map(ids.map((id) => [id, parents.get(id)?.length ?? 0]));
  const places: Places = new Map();
  // A wider rank spills into the next, so that a great fan is a block and not a line.
  const widest = Math.max(16, Math.ceil(Math.sqrt(3 * ids.length)));
  const ready = ids.filter((id) => unmet.get(id) === 0);
  for (let rank = 0; unmet.size > 0; rank++) {
    const members = ready.length > 0 ? ready.splice(0, widest) : [...unmet.keys()].slice(0, 1);
    const wanted = members
      .map((id) => {
        const lanes = (parents.get(id) ?? []).flatMap((l) => places.get(l.from)?.lane ?? []);
        return { id, lane: lanes.reduce((a, b) => a + b, 0) / (lanes.length || 1) };
      })
      .sort((a, b) => a.lane - b.lane);
    let floor = -Infinity;
    const lanes = wanted.map(({ lane }) => (floor = Math.max(lane, floor + 1)));
    const drift = wanted.reduce((sum, { lane }, i) => sum + (lanes[i] ?? lane) - lane, 0) / wanted.length;
    wanted.forEach(({ id }, i) => {
      places.set(id, { rank, lane: (lanes[i] ?? 0) - drift });
      unmet.delete(id);
    });
    for (const { to } of members.flatMap((id) => children.get(id) ?? [])) {
      const left = unmet.get(to);
      if (left === undefined) continue;
      unmet.set(to, left - 1);
      if (left === 1) ready.push(to);
    }
  }
  return places;
}

/** directionFor is to the right, unless the graph would be small and downwards shows it larger. */
export function directionFor(places: Places, width: number, height: number): Direction {
  const all = [...places.values()];
  const ranks = Math.max(0, ...all.map((p) => p.rank)) + 1;
  const lanes = Math.max(0, ...all.map((p) => p.lane)) - Math.min(0, ...all.map((p) => p.lane)) + 1;
  const right = Math.min(width / (ranks * steps.right.along), height / (lanes * steps.right.across));
  const down = Math.min(height / (ranks * steps.down.along), width / (lanes * steps.down.across));
  return right < 0.9 && down > right ? "down" : "right";
}

export function positionOf({ rank, lane }: { rank: number; lane: number }, direction: Direction) {
  const [along, across] = [rank * steps[direction].along, lane * steps[direction].across];
  return direction === "right" ? { x: along, y: across } : { x: across, y: along };
}
