import { hunksOf, type Hunk } from "./hunks";

/** Overlap is lines that two people have changed in different ways. */
export interface Overlap {
  mine: string[];
  theirs: string[];
}

/** Merged is a text in pieces: lines that are settled, and overlaps. */
export type Merged = (string[] | Overlap)[];

type Change = Hunk & { side: keyof Overlap };

const inserts = (h: Hunk) => h.start === h.end;

/** Neighbours change apart, since each may be a task. New lines clash with others in the very same place, and with the end of their block. */
const clashes = (first: Hunk, next: Hunk) =>
  next.start < first.end ||
  (next.start === first.end &&
    inserts(next) &&
    (inserts(first) ? next.depth === first.depth : next.depth > first.depth));

/** merge joins two people's changes to one text. */
export function merge(base: string, mine: string, theirs: string): Merged {
  const lines = base.split("\n");
  const changesOf = (side: Change["side"], text: string) =>
    hunksOf(lines, text.split("\n")).map((h) => ({ ...h, side }));
  const hunks = [...changesOf("mine", mine), ...changesOf("theirs", theirs)];
  const groups: Change[][] = [];
  // What ends a block goes before what follows it.
  for (const hunk of hunks.sort((a, b) => a.start - b.start || a.end - b.end || b.depth - a.depth)) {
    const last = groups.at(-1);
    if (last?.some((other) => clashes(other, hunk))) last.push(hunk);
    else groups.push([hunk]);
  }
  const pieces: Merged = [];
  let done = 0;
  for (const group of groups) {
    const [start, end] = [group[0]?.start ?? 0, Math.max(...group.map((h) => h.end))];
    const after = (own: Hunk[]) =>
      own.reduceRight(
        (text, h) => text.toSpliced(h.start - start, h.end - h.start, ...h.lines),
        lines.slice(start, end),
      );
    const side = (name: Change["side"]) => after(group.filter((h) => h.side === name));
    const overlap = { mine: side("mine"), theirs: side("theirs") };
    const agreed = JSON.stringify(overlap.mine) === JSON.stringify(overlap.theirs);
    pieces.push(lines.slice(done, start), group.length === 1 ? after(group) : agreed ? overlap.mine : overlap);
    done = end;
  }
  return [...pieces, lines.slice(done)];
}

export const isOverlap = (piece: Merged[number]) => "mine" in piece;

/** settle gives the text, with what is chosen for each overlap. */
export const settle = (merged: Merged, choose: (overlap: Overlap, at: number) => string[]) =>
  merged.flatMap((piece, at) => (isOverlap(piece) ? choose(piece, at) : piece)).join("\n");

/** mergeCleanly gives the merged text, or nothing if a choice is needed. */
export function mergeCleanly(base: string, mine: string, theirs: string) {
  if (base === theirs || mine === theirs) return mine;
  if (base === mine) return theirs;
  const merged = merge(base, mine, theirs);
  return merged.some(isOverlap) ? undefined : settle(merged, () => []);
}
