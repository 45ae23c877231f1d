export interface Link {
  from: string;
  to: string;
}

export const nodeSize = { width: 184, height: 52 };
const step = { x: nodeSize.width + 52, y: nodeSize.height + 22 };

/** place puts each node in the column after its last parent, level with its parents where there is room. Cycles are cut where they are met. */
export function place(ids: string[], links: Link[]) {
  const parents = Map.groupBy(links, (l) => l.to);
  const children = Map.groupBy(links, (l) => l.from);
  const unmet = new Map(ids.map((id) => [id, parents.get(id)?.length ?? 0]));
  const places = new Map<string, { x: number; y: number }>();
  let column = ids.filter((id) => unmet.get(id) === 0);
  for (let x = 0; unmet.size > 0; x += step.x) {
    if (column.length === 0) column = [...unmet.keys()].slice(0, 1);
    const wanted = column
      .map((id) => {
        const ys = (parents.get(id) ?? []).flatMap((l) => places.get(l.from)?.y ?? []);
        return { id, y: ys.reduce((a, b) => a + b, 0) / (ys.length || 1) };
      })
      .sort((a, b) => a.y - b.y);
    let floor = -Infinity;
    const ys = wanted.map(({ y }) => (floor = Math.max(y, floor + step.y)));
    const drift = wanted.reduce((sum, { y }, i) => sum + (ys[i] ?? y) - y, 0) / wanted.length;
    wanted.forEach(({ id }, i) => {
      places.set(id, { x, y: (ys[i] ?? 0) - drift });
      unmet.delete(id);
    });
    const next: string[] = [];
    for (const { to } of column.flatMap((id) => children.get(id) ?? [])) {
      const left = unmet.get(to);
      if (left === undefined) continue;
      unmet.set(to, left - 1);
      if (left === 1) next.push(to);
    }
    column = next;
  }
  return places;
}
