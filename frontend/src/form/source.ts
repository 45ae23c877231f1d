// The file's text is a form's only state. These functions parse it, and give the text that follows from a change.
import { diff3Merge } from "node-diff3";
import { isMap, isScalar, isSeq, parseDocument, Scalar, type Document } from "yaml";
import { plain, savedLike } from "../code/lineEnds";
import { bindAliases, isNull, keepingAliases, keyOf, meaningOf, pairsOf, resolved } from "./aliases";
import { indentedLike } from "./indents";

// Every scalar is read as text and written back as it was, so 08, 1.10 and no stay as typed.
export const asText = { schema: "failsafe" } as const;
export const style = { lineWidth: 0, flowCollectionPadding: false };

export function parse(source: string): Document {
  const doc = parseDocument(source, asText);
  bindAliases(doc);
  return doc;
}

/** styleOf finds how a file indents its maps and its lists. */
function styleOf(source: string) {
  const code = source.replace(/^\s*#.*\n|^\s*\n/gm, "");
  const indent = /^\w.*:\s*(?:#.*)?\n( +)\S/m.exec(code)?.[1]?.length ?? 2;
  return { ...style, indent, indentSeq: !/^\w.*:\s*(#.*)?\n-/m.test(code) };
}

function isJson(text: string) {
  try {
    return typeof JSON.parse(text.trim()) === "object";
  } catch {
    return false;
  }
}

/** jsonOf keeps a number's digits as typed, which JSON.stringify would not. Without a step of indentation it gives one line. */
function jsonOf(written: unknown, step: string, margin = ""): string {
  const node = resolved(written);
  const inner = (value: unknown) => jsonOf(value, step, margin + step);
  const within = (open: string, parts: string[], close: string) =>
    step && parts.length > 0
      ? `${open}${parts.map((part) => `\n${margin}${step}${part}`).join()}\n${margin}${close}`
      : open + parts.join(", ") + close;
  if (isSeq(node)) return within("[", node.items.map(inner), "]");
  const entries = pairsOf(node).map((pair) => `${JSON.stringify(keyOf(pair))}: ${inner(pair.value)}`);
  if (isMap(node)) return within("{", entries, "}");
  if (!isScalar(node) || isNull(node)) return "null";
  const text = String(node.value);
  const bare = (node.type ?? Scalar.PLAIN) === Scalar.PLAIN;
  return bare && /^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$/.test(text) ? text : JSON.stringify(text);
}

/** respace puts back the gap that was typed before a line's comment. */
function respace(line: string, typed: string[]) {
  for (const { index } of line.matchAll(/(?<=\S) #/g)) {
    const comment = line.slice(index + 1);
    const gap = /\s+$/.exec(typed.find((other) => other.endsWith(comment))?.slice(0, -comment.length) ?? "");
    if (gap) return line.slice(0, index) + gap[0] + comment;
  }
  return line;
}

/** reconcile settles lines that are typed as a and printed as o, and that an edit in or next to them has made b. */
function reconcile({ a, o, b }: Record<"a" | "o" | "b", string[]>) {
  if (a.length === o.length) return b.map((line) => a[o.indexOf(line)] ?? respace(line, a));
  const kept = b.findIndex((_, at) => o.every((line, i) => line === b[at + i]));
  if (kept >= 0) return b.toSpliced(kept, o.length, ...a);
  // Printing puts an empty line before a file's last comment.
  return o.at(-1) === "" && a.at(-1) !== "" && b.at(-1) === "" ? b.slice(0, -1) : b;
}

/** change gives the text after an edit. Printing tidies spacing and line breaks, so only the lines that the edit touched are taken from it. JSON stays JSON. */
export function change(source: string, edit: (doc: Document) => void): string {
  if (plain(source) !== source) return savedLike(source, change(plain(source), edit));
  const doc = parse(source);
  if (doc.errors[0]) throw doc.errors[0];
  const json = isJson(source);
  const [how, step] = [styleOf(source), /\n([ \t]+)\S/.exec(source)?.[1] ?? ""];
  const print = () => (json ? `${jsonOf(doc.contents, step)}\n` : doc.contents ? doc.toString(how) : source);
  const before = print();
  keepingAliases(doc, edit);
  const after = print();
  if (before === source) return after;
  const lines = (text: string) => text.replace(/\n$/, "").split("\n");
  const regions = diff3Merge(lines(source), ...indentedLike(lines(source), lines(before), lines(after)));
  const merged = regions.flatMap((region) => region.ok ?? reconcile(region.conflict)).join("\n") + "\n";
  const reread = parse(merged);
  const sound = reread.errors.length === 0 && (!json || isJson(merged));
  return sound && meaningOf(reread.contents) === meaningOf(parse(after).contents) ? merged : after;
}
