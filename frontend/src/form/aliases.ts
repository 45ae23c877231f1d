// Anchors, aliases and << merges, read as the server reads them. An edit in one place never shows in another.
import { isAlias, isMap, isNode, isScalar, isSeq, Pair, Scalar, visit } from "yaml";
import type { Alias, Document, Node, YAMLMap } from "yaml";

/** The library would search the whole document for each alias, and forgets an anchor that an edit removes. */
const targets = new WeakMap<Alias, Node>();

export function bindAliases(doc: Document) {
  const anchors = new Map<string, Node>();
  visit(doc, {
    Node(_, node, above) {
      const target = isAlias(node) && anchors.get(node.source);
      if (target && !above.includes(target)) targets.set(node, target);
      if (node.anchor) anchors.set(node.anchor, node);
    },
  });
}

export const resolved = (node: unknown) => (isAlias(node) ? targets.get(node) : isNode(node) ? node : undefined);

const isPlain = (node: Scalar) => !node.type || node.type === Scalar.PLAIN;

/** readsAsNull tells the texts that need quotes to be text. */
export const readsAsNull = (text: string) => /^(~|null|Null|NULL|)$/.test(text);

export const isNull = (node: unknown) =>
  !node || (isScalar(node) && isPlain(node) && readsAsNull(String(node.value ?? "")));

export function keyOf(pair: Pair) {
  const key = resolved(pair.key);
  return isScalar(key) ? String(key.value ?? "") : "";
}

const isMerge = ({ key }: Pair) => isScalar(key) && isPlain(key) && key.value === "<<";

export const ownPair = (map: YAMLMap, key: string) => map.items.find((pair) => keyOf(pair) === key && !isMerge(pair));

/** mergedInto lists the entries that a map's << brings, whether or not it has its own of the same keys. */
export function mergedInto(map: YAMLMap): Pair[] {
  const sources = map.items.filter(isMerge).map((pair) => resolved(pair.value));
  return sources.flatMap((source) => (isSeq(source) ? source.items.map(resolved) : [source])).flatMap(pairsOf);
}

/** pairsOf lists a map's entries. Its own win over merged ones, and an earlier merged map over a later. */
export function pairsOf(node: unknown): Pair[] {
  if (!isMap(node)) return [];
  if (!node.items.some(isMerge)) return node.items;
  const all = [...node.items.filter((pair) => !isMerge(pair)), ...mergedInto(node)];
  const met = new Set<string>();
  return all.filter((pair) => !met.has(keyOf(pair)) && met.add(keyOf(pair)));
}

export const copyPair = (pair: Pair) => new Pair(copyOf(pair.key), copyOf(pair.value));

/** copyOf writes a value out, with no anchor, alias or merge. Its comments stay with the original, unless they are asked for. */
export function copyOf(written: unknown, commented = false): Node {
  const node = resolved(written);
  const copy = (node?.clone() ?? new Scalar("null")) as Node;
  const inner = (value: unknown) => copyOf(value, commented);
  copy.anchor = undefined;
  if (!commented) copy.comment = copy.commentBefore = undefined;
  if (isMap(copy)) copy.items = pairsOf(node).map((pair) => new Pair(inner(pair.key), inner(pair.value)));
  if (isSeq(copy) && isSeq(node)) copy.items = node.items.map(inner);
  return copy;
}

/** meaningOf gives a text that two values share if they load the same. */
export function meaningOf(written: unknown): string {
  const node = resolved(written);
  if (isSeq(node)) return `[${node.items.map(meaningOf).join()}]`;
  if (isMap(node)) return `{${pairsOf(node).map((pair) => JSON.stringify(keyOf(pair)) + meaningOf(pair.value))}}`;
  return isScalar(node) && !isNull(node) ? JSON.stringify(String(node.value)) : "null";
}

/** pin gives a map that merges another its own entries for what has changed there. It fails if the other has gained a key. */
function pin(map: YAMLMap, before: Node, after: Node) {
  const [old, now] = [before, after].map((node) => new Map(pairsOf(node).map((pair) => [keyOf(pair), pair])));
  if (!old || !now || [...now.keys()].some((key) => !old.has(key) && !ownPair(map, key))) return false;
  for (const [key, pair] of old) {
    const same = now.has(key) && meaningOf(now.get(key)?.value) === meaningOf(pair.value);
    if (!same && !ownPair(map, key)) map.items.push(copyPair(pair));
  }
  return true;
}

const shared = new WeakSet<Document>();

/** shareEdit says that the edit under way is meant for the aliases too. */
export const shareEdit = (doc: Document) => void shared.add(doc);

/** keepingAliases makes an edit, and then gives each alias back the value that it had. */
export function keepingAliases(doc: Document, edit: (doc: Document) => void) {
  const before = new Map<Node, Node>();
  visit(doc, {
    Alias(_, alias) {
      const target = targets.get(alias);
      if (target && !before.has(target)) before.set(target, copyOf(target));
    },
  });
  edit(doc);
  if (shared.delete(doc)) return;
  const [present, moved] = [new Set<Node>(), new Map<Node, Node>()];
  visit(doc, {
    Node(_, node, above) {
      present.add(node);
      const target = isAlias(node) && targets.get(node);
      const old = target && before.get(target);
      if (!old) return;
      if (moved.has(target)) return void targets.set(node, old);
      if (present.has(target)) {
        if (meaningOf(target) === meaningOf(old)) return;
        const [map, pair] = above.slice(-2);
        if (isMap(map) && pair instanceof Pair && isMerge(pair) && pin(map, old, target)) return;
      }
      // The old value takes the anchor's name here, so the aliases that follow mean it too.
      moved.set(target, old);
      return Object.assign(old, { anchor: node.source, comment: node.comment, commentBefore: node.commentBefore });
    },
  });
}
