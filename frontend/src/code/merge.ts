import { diffIndices } from "node-diff3";

/** Overlap is lines that two people have changed in different ways. */
export interface Overlap {
  mine: string[];
  theirs: string[];
}

/** Merged is a text in pieces: lines that are settled, and overlaps. */
export type Merged = (string[] | Overlap)[];

/** Hunk replaces the lines of the base from start up to end. */
interface Hunk {
  side: keyof Overlap;
  start: number;
  end: number;
  lines: string[];
}

const hunksOf = (side: Hunk["side"], base: string[], text: string): Hunk[] =>
  diffIndices(base, text.split("\n")).map(({ buffer1: [start, length], buffer2Content: lines }) => ({
    side,
    start,
    end: start + length,
    lines,
  }));

const inserts = (h: Hunk) => h.start === h.end;
const resizes = (h: Hunk) => h.lines.length !== h.end - h.start;

/**
 * Unlike diff3, this lets neighbouring lines change apart, since each may be a task. A new line does clash
 * with a neighbour that adds or removes some, after which it might belong to another task.
 */
const clashes = (first: Hunk, next: Hunk) =>
  next.start < first.end ||
  (next.start === first.end && (inserts(first) || inserts(next)) && resizes(first) && resizes(next));

/** merge joins two people's changes to one text. */
export function merge(base: string, mine: string, theirs: string): Merged {
  const lines = base.split("\n");
  const hunks = [...hunksOf("mine", lines, mine), ...hunksOf("theirs", lines, theirs)];
  const groups: Hunk[][] = [];
  for (const hunk of hunks.sort((a, b) => a.start - b.start || a.end - b.end)) {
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
    const side = (name: Hunk["side"]) => after(group.filter((h) => h.side === name));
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
