// Printing indents all of a file in one way. These functions give printed lines the indents that were typed.
import { diffComm } from "node-diff3";

/** A line's margin is its indent, with the dash of a list's item. */
const marginOf = (line: string) => /^ *(- +)?/.exec(line)?.[0] ?? "";
const indentOf = (line: string) => line.search(/[^ ]|$/);
const contentOf = (line: string) => line.slice(marginOf(line).length);

/** Line has the margin that it was typed with, where that is known. */
interface Line {
  printed: string;
  typed?: string;
}

/** marginBeside gives a new line the margin of a neighbour at its level, or the same step in from the line that holds it. */
function marginBeside(lines: Line[], at: number) {
  const printed = lines[at]?.printed ?? "";
  const [margin, indent] = [marginOf(printed), indentOf(printed)];
  const known = (line: Line) => line.typed !== undefined && !!line.printed.trim() && indentOf(line.printed) <= indent;
  const [above, below] = [lines.slice(0, at).findLast(known), lines.slice(at).find(known)];
  const peer = [above, below].find((line) => line && marginOf(line.printed) === margin);
  if (!printed.trim() || !above) return margin;
  const shift = (above.typed ?? "").length - marginOf(above.printed).length;
  return peer?.typed ?? " ".repeat(Math.max(0, indent + shift)) + margin.slice(indent);
}

/** carry gives each of some printed lines the typed margin of the known line that says the same. */
function carry(known: Line[], printed: string[], key: (line: string) => string): Line[] {
  const lines: Line[] = [];
  let at = 0;
  const keys = known.map((line) => key(line.printed));
  for (const { common = [], buffer1 = [], buffer2 = [] } of diffComm(keys, printed.map(key))) {
    // A changed line stands in the place of an old one.
    const replaced = known.slice(at, at + buffer1.length);
    for (const text of printed.slice(lines.length, lines.length + common.length))
      lines.push({ printed: text, typed: known[at++]?.typed });
    for (const text of printed.slice(lines.length, lines.length + buffer2.length))
      lines.push({ printed: text, typed: replaced.find((old) => marginOf(old.printed) === marginOf(text))?.typed });
    at += buffer1.length;
  }
  return lines;
}

function written(lines: Line[]) {
  return lines.map((line, at) => (line.typed ??= marginBeside(lines, at)) + contentOf(line.printed));
}

/** indentedLike indents a file's lines, as printed before an edit and after it, like its source. */
export function indentedLike(source: string[], before: string[], after: string[]) {
  const typed = source.map((line) => ({ printed: line, typed: marginOf(line) }));
  const old = carry(typed, before, (line) => line.replace(/\s/g, ""));
  return [written(old), written(carry(old, after, (line) => line))] as const;
}
