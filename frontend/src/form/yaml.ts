// Reading and writing a document's values by their paths, through aliases and merges.
import { Document, isAlias, isCollection, isMap, isNode, isScalar, isSeq, Pair, Scalar, YAMLMap, YAMLSeq } from "yaml";
import type { Node } from "yaml";
import {
  copyOf,
  copyPair,
  isNull,
  keyOf,
  mergedInto,
  ownPair,
  pairsOf,
  readsAsNull,
  resolved,
  shareEdit,
} from "./aliases";
import { asText, parse, style } from "./source";

export type Path = (string | number)[];
type Key = Path[number];
type Collection = YAMLMap | YAMLSeq;

export function textOf(written: unknown) {
  const node = resolved(written);
  return isScalar(node) && !isNull(node) ? String(node.value) : "";
}

function childOf(node: unknown, key: Key) {
  if (isSeq(node)) return typeof key === "number" ? resolved(node.items[key]) : undefined;
  const pair = pairsOf(node).find((pair) => keyOf(pair) === key);
  return pair && (resolved(pair.value) ?? new Scalar(""));
}

export const nodeAt = (doc: Document, path: Path) => path.reduce(childOf, resolved(doc.contents));

export const keysAt = (doc: Document, path: Path) => pairsOf(nodeAt(doc, path)).map(keyOf);

/** itemsAt gives the path of each item of a list, which may be written without brackets if it has one. */
export function itemsAt(doc: Document, path: Path): Path[] {
  const node = nodeAt(doc, path);
  if (isSeq(node)) return node.items.map((_, i) => [...path, i]);
  return isNull(node) ? [] : [path];
}

export function listAt(doc: Document, path: Path): string[] {
  const node = nodeAt(doc, path);
  return (isSeq(node) ? node.items : [node]).map(textOf).filter(Boolean);
}

const needsQuotes = (text: string) => readsAsNull(text) || text === "<<";

/** retype keeps a value's comments and its quotes, unless it only had those because its old text needed them. */
function retype(node: Scalar, text: string) {
  const old = String(node.value ?? "");
  const quoted = node.type === Scalar.QUOTE_DOUBLE || node.type === Scalar.QUOTE_SINGLE;
  if (text.includes("\n")) node.type = Scalar.BLOCK_LITERAL;
  else if (quoted && (needsQuotes(old) || yamlOf(new Scalar(old)) !== old)) node.type = undefined;
  if (needsQuotes(text) || !text.trim()) node.type = Scalar.QUOTE_DOUBLE;
  node.value = text;
  return node;
}

export type Plain = string | Plain[] | { [key: string]: Plain };

/** nodeOf writes text, lists and maps so that they load as they are given. */
function nodeOf(value: Plain | Node): Node {
  if (isNode(value)) return value;
  if (typeof value === "string") return retype(new Scalar(""), value);
  if (Array.isArray(value)) return Object.assign(new YAMLSeq(), { items: value.map(nodeOf) });
  const items = Object.entries(value).map(([key, item]) => new Pair(nodeOf(key), nodeOf(item)));
  return Object.assign(new YAMLMap(), { items });
}

const writtenIn = (parent: Collection, key: Key) =>
  isSeq(parent) ? parent.items[Number(key)] : ownPair(parent, String(key))?.value;

/** put writes a value in a collection, with the comments of the one that it replaces. */
function put<Value extends Node>(parent: Collection, key: Key, node: Value) {
  const old = writtenIn(parent, key);
  if (isNode(old)) {
    node.commentBefore ??= old.commentBefore;
    node.spaceBefore ??= old.spaceBefore;
    // After a block, the comment of a line would sink to the block's end.
    if (isCollection(node) && !node.flow && !parent.flow) node.commentBefore ??= old.comment;
    else node.comment ??= old.comment;
  }
  const pair = isMap(parent) && ownPair(parent, String(key));
  if (pair) pair.value = node;
  else if (isSeq(parent)) parent.items[Number(key)] = node;
  else parent.items.push(new Pair(nodeOf(String(key)), node));
  return node;
}

/** ownChild gives a value that is written in its place, and so can be changed there. A map that is an alias becomes one that merges it. */
function ownChild(parent: Collection, key: Key) {
  const [written, node] = [writtenIn(parent, key), childOf(parent, key)];
  if (!node || node === written) return node;
  if (!isAlias(written) || !isMap(node)) return put(parent, key, copyOf(node));
  const map = put(parent, key, Object.assign(new YAMLMap(), { items: [new Pair(new Scalar("<<"), written)] }));
  written.comment = written.commentBefore = undefined;
  return map;
}

/** reach gives the collection at a path, to be changed. A key without a value, or with a short form, makes way for a map. */
function reach(doc: Document, path: Path): Collection {
  if (!isCollection(doc.contents)) doc.contents = new YAMLMap();
  // One that is written {} or [] only for being empty gets a line for each entry.
  const opened = (found: Collection) => (found.items.length > 0 ? found : Object.assign(found, { flow: false }));
  return path.reduce(
    (parent, key) => {
      const child = ownChild(parent, key);
      return opened(isCollection(child) ? child : put(parent, key, new YAMLMap()));
    },
    opened(doc.contents as Collection),
  );
}

const placeOf = (doc: Document, path: Path) => [reach(doc, path.slice(0, -1)), path.at(-1) ?? ""] as const;

export const setValue = (doc: Document, path: Path, value: Plain | Node) =>
  void put(...placeOf(doc, path), nodeOf(value));

export function isInherited(doc: Document, path: Path) {
  const parent = nodeAt(doc, path.slice(0, -1));
  return isMap(parent) && mergedInto(parent).some((pair) => keyOf(pair) === path.at(-1));
}

/** disinherit writes a map's merged entries out if one has this key, since no entry of its own could take that one away. */
function disinherit(doc: Document, path: Path) {
  const [parent, key] = placeOf(doc, path);
  if (isMap(parent) && isInherited(doc, path))
    parent.items = pairsOf(parent).map((pair) => (parent.items.includes(pair) ? pair : copyPair(pair)));
  return [parent, key] as const;
}

export function removeAt(doc: Document, path: Path) {
  if (!nodeAt(doc, path)) return;
  const [parent, key] = disinherit(doc, path);
  if (isSeq(parent)) parent.items.splice(Number(key), 1);
  else parent.items = parent.items.filter((pair) => pair !== ownPair(parent, String(key)));
}

export function renameKey(doc: Document, path: Path, name: string) {
  const [parent, key] = disinherit(doc, path);
  const pair = isMap(parent) && ownPair(parent, String(key));
  if (pair) pair.key = isScalar(pair.key) ? retype(pair.key, name) : nodeOf(name);
}

/** setText writes a value. Empty text removes the key, unless the key is required. */
export function setText(doc: Document, path: Path, text: string, required = false) {
  if (!text && !required) return removeAt(doc, path);
  const [parent, key] = placeOf(doc, path);
  const node = writtenIn(parent, key);
  if (isScalar(node)) retype(node, text);
  else put(parent, key, nodeOf(text));
}

/** rewriteAll gives each of some paths its text. An anchor changes with them, unless two that share a value now differ. */
export function rewriteAll(doc: Document, texts: { path: Path; text: string }[]) {
  const places = texts.map((place) => ({ ...place, node: nodeAt(doc, place.path) }));
  const wanted = new Map(places.map(({ node, text }) => [node, text]));
  const agreed = places.every(({ node, text }) => wanted.get(node) === text);
  for (const { path, text, node } of places.filter(({ node, text }) => textOf(node) !== text))
    if (agreed && isScalar(node)) retype(node, text);
    else setText(doc, path, text);
  if (agreed) shareEdit(doc);
}

/** yamlOf and setYaml show and replace a value of any shape. */
export function yamlOf(node?: Node): string {
  if (!node) return "";
  const doc = new Document(undefined, asText);
  doc.contents = copyOf(node, true);
  return doc.toString(style).trimEnd();
}

export function setYaml(doc: Document, path: Path, yaml: string, required = false) {
  const { contents } = parse(yaml);
  if (contents) setValue(doc, path, contents);
  else setText(doc, path, "", required);
}

/** setList writes a list on one line. An empty one is removed, unless it is required. The items that stay keep their comments. */
export function setList(doc: Document, path: Path, items: string[], required = false) {
  if (items.length === 0 && !required) return removeAt(doc, path);
  const node = ownChild(...placeOf(doc, path));
  if (!isSeq(node)) return setValue(doc, path, Object.assign(nodeOf(items), { flow: true }));
  const written = new Map(node.items.map((item) => [textOf(item), item]));
  node.items = items.map((item) => written.get(item) ?? nodeOf(item));
}

/** wrap moves the value at a path into a collection that takes its place. */
function wrap(doc: Document, path: Path, around: (node: Node) => Plain | Node) {
  const [parent, key] = placeOf(doc, path);
  const node = ownChild(parent, key);
  if (!node) return;
  const outer = put(parent, key, nodeOf(around(node)));
  if (outer.commentBefore === node.comment || outer.comment === node.comment)
    outer.commentBefore = outer.comment = undefined;
}

/** writeOut turns a value that is written short into a map, in which it is under a key. */
export function writeOut(doc: Document, path: Path, key: string) {
  const node = nodeAt(doc, path);
  if (!isNull(node) && !isMap(node))
    wrap(doc, path, (short) => Object.assign(new YAMLMap(), { items: [new Pair(nodeOf(key), short)] }));
}

export function appendItem(doc: Document, path: Path, item: Plain) {
  const node = nodeAt(doc, path);
  if (isNull(node)) setValue(doc, path, []);
  else if (!isSeq(node)) wrap(doc, path, (only) => Object.assign(new YAMLSeq(), { items: [only] }));
  (reach(doc, path) as YAMLSeq).items.push(nodeOf(item));
}
