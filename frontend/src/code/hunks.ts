// A diff by blocks, each a line with the deeper ones under it. One by lines may begin a new task in the middle of another.
import { diffIndices } from "node-diff3";

/** Hunk replaces the lines of the base from start up to end. Its depth counts the blocks around it. */
export interface Hunk {
  start: number;
  end: number;
  depth: number;
  lines: string[];
}

interface Block {
  start: number;
  lines: string[];
  inner: Block[];
}

/** levelsOf measures indents. A list's dash is under the key above it, and a comment or an empty line goes with what follows. */
function levelsOf(lines: string[]) {
  let level = 0;
  const levelOf = (line: string) => (level = /^\s*(?:-(?=\s|$)|(?=[^\s#]))/.exec(line)?.[0].length ?? level);
  return lines.toReversed().map(levelOf).reverse();
}

function blocksOf(lines: string[]): Block[] {
  const levels = levelsOf(lines);
  const between = (from: number, to: number) => {
    const blocks: Block[] = [];
    for (let start = from, end = from + 1; start < to; start = end++) {
      while (end < to && (levels[end] ?? 0) > (levels[start] ?? 0)) end++;
      blocks.push({ start, lines: lines.slice(start, end), inner: between(start + 1, end) });
    }
    return blocks;
  };
  return between(0, lines.length);
}

const head = (block: Block) => block.lines[0] ?? "";
const body = (block: Block) => block.lines.slice(1);

/** An empty line is known by the block that it leads to. */
const whole = (block: Block, i: number, row: Block[]) => block.lines.join("\n") || `\n${row[i + 1]?.lines[0]}`;

/** The ways to know a block again, from the surest. An empty key, or one that several have, tells nothing. */
const keys = [(block: Block) => (/\w/.test(head(block)) ? head(block) : ""), (block: Block) => body(block).join("\n")];

function telling(blocks: Block[], key: (block: Block) => string, side: string) {
  const [all, counts] = [blocks.map(key), new Map<string, number>()];
  for (const text of all) counts.set(text, (counts.get(text) ?? 0) + 1);
  return all.map((text, i) => (text && counts.get(text) === 1 ? `=${text}` : side + i));
}

function mostlyShared(old: Block, now: Block) {
  const lines = new Set(body(now));
  return 2 * body(old).filter((line) => lines.has(line)).length > body(old).length;
}

/** edited gives the changes within a block that is known to be the same one. */
function edited(old: Block, now: Block, depth: number): Hunk[] {
  const { start } = old;
  const first = head(old) === head(now) ? [] : [{ start, end: start + 1, depth: depth + 1, lines: [head(now)] }];
  return [...first, ...changes(old.inner, now.inner, start + 1, depth + 1)];
}

/** changes compares two rows of blocks, of which the old one begins at a line. Each pass looks at what the one before left unmatched. */
function changes(old: Block[], now: Block[], start: number, depth: number, pass = 0): Hunk[] {
  const lineOf = (i: number) => old[i]?.start ?? (old.at(-1)?.start ?? start) + (old.at(-1)?.lines.length ?? 0);
  const key = keys[pass - 1];
  if (pass > 0 && !key) {
    if (old.length === 1 && now.length === 1 && old[0] && now[0] && mostlyShared(old[0], now[0]))
      return edited(old[0], now[0], depth);
    return [{ start, end: lineOf(old.length), depth, lines: now.flatMap((block) => block.lines) }];
  }
  const keysOf = (blocks: Block[], side: string) => (key ? telling(blocks, key, side) : blocks.map(whole));
  const hunks: Hunk[] = [];
  let [i, j] = [0, 0];
  const matchUpTo = (end: number) => {
    for (; i < end; i++, j++) {
      const [a, b] = [old[i], now[j]];
      if (key && a && b) hunks.push(...edited(a, b, depth));
    }
  };
  for (const { buffer1, buffer2 } of diffIndices(keysOf(old, "old"), keysOf(now, "now"))) {
    matchUpTo(buffer1[0]);
    hunks.push(
      ...changes(old.slice(i, (i += buffer1[1])), now.slice(j, (j += buffer2[1])), lineOf(buffer1[0]), depth, pass + 1),
    );
  }
  matchUpTo(old.length);
  return hunks;
}

export const hunksOf = (base: string[], text: string[]) => changes(blocksOf(base), blocksOf(text), 0, 0);
