// The YAML text is a form's only state. These functions read it, and give the text that follows from a change.
import { diff3Merge } from "node-diff3";
import { Document, isAlias, isCollection, isMap, isScalar, isSeq, parseDocument, Scalar, type Node } from "yaml";

export type Path = (string | number)[];

// Every scalar is read as text and written back as it was, so 08, 1.10 and no stay as typed.
const options = { schema: "failsafe" } as const;
const style = { lineWidth: 0, flowCollectionPadding: false };

export const parse = (source: string): Document => parseDocument(source, options);

/** styleOf finds how a file indents its maps and its lists. */
function styleOf(source: string) {
  const code = source.replace(/^\s*#.*\n|^\s*\n/gm, "");
  const indent = /^\w.*:\s*(?:#.*)?\n( +)\S/m.exec(code)?.[1]?.length ?? 2;
  return { ...style, indent, indentSeq: !/^\w.*:\s*(#.*)?\n-/m.test(code) };
}

/** reconcile settles lines that are typed as a and printed as o, and that an edit in or next to them has made b. */
function reconcile({ a, o, b }: Record<"a" | "o" | "b", string[]>) {
  if (a.length === o.length) return b.map((line) => a[o.indexOf(line)] ?? line);
  const kept = b.findIndex((_, at) => o.every((line, i) => line === b[at + i]));
  return kept < 0 ? b : b.toSpliced(kept, o.length, ...a);
}

/** change gives the text after an edit. Printing tidies spacing and line breaks, so only the lines that the edit touched are taken from it. */
export function change(source: string, edit: (doc: Document) => void): string {
  const doc = parse(source);
  const how = styleOf(source);
  const print = () => (doc.contents ? doc.toString(how) : source);
  const before = print();
  edit(doc);
  const after = print();
  if (before === source) return after;
  const lines = (text: string) => text.trimEnd().split("\n");
  const regions = diff3Merge(lines(source), lines(before), lines(after));
  const merged = regions.flatMap((region) => region.ok ?? reconcile(region.conflict)).join("\n") + "\n";
  const reread = parse(merged);
  return reread.errors.length === 0 && JSON.stringify(reread) === JSON.stringify(parse(after)) ? merged : after;
}

export const textOf = (node: unknown) => (isScalar(node) ? String(node.value ?? "") : "");

/** nodeAt follows aliases, which getIn does not. */
export function nodeAt(doc: Document, path: Path): Node | undefined {
  let node: unknown = doc.contents;
  for (const key of path) {
    node = isCollection(node) ? node.get(key, true) : undefined;
    if (isAlias(node)) node = node.resolve(doc);
  }
  return (node ?? undefined) as Node | undefined;
}

export function listAt(doc: Document, path: Path): string[] {
  const node = nodeAt(doc, path);
  return (isSeq(node) ? node.items : [node]).map(textOf).filter(Boolean);
}

/** retype keeps a value's comments and its quotes, unless it only had those because its old text needed them. */
export function retype(node: Scalar, text: string) {
  const quoted = node.type === Scalar.QUOTE_DOUBLE || node.type === Scalar.QUOTE_SINGLE;
  if (text.includes("\n")) node.type = Scalar.BLOCK_LITERAL;
  else if (quoted && (!node.value || yamlOf(new Scalar(node.value)) !== node.value)) node.type = undefined;
  // Unquoted, it would be null, or in brackets nothing at all.
  if (!text) node.type = Scalar.QUOTE_DOUBLE;
  node.value = text;
}

function scalarOf(text: string) {
  const node = new Scalar("");
  retype(node, text);
  return node;
}

/** setText writes a value. Empty text removes the key, unless the key is required. */
export function setText(doc: Document, path: Path, text: string, required = false) {
  const node = doc.getIn(path, true);
  if (!text && !required) {
    if (node !== undefined) doc.deleteIn(path);
  } else if (isScalar(node)) {
    retype(node, text);
    if (typeof path.at(-1) === "number" && /^(~|null)$/i.test(text)) node.type = Scalar.QUOTE_DOUBLE;
  } else {
    // A key without a value, or with a short form, makes way for its options.
    for (let depth = 1; depth < path.length; depth++) {
      const parent = path.slice(0, depth);
      if (isScalar(doc.getIn(parent, true))) doc.setIn(parent, doc.createNode({}));
      const map = doc.getIn(parent, true);
      if (isMap(map) && map.items.length === 0) map.flow = false;
    }
    doc.setIn(path, scalarOf(text));
  }
}

/** yamlOf and setYaml show and replace a value of any shape. */
export function yamlOf(node?: Node): string {
  if (!node) return "";
  const doc = new Document(undefined, options);
  doc.contents = node.clone() as Node;
  return doc.toString({ ...style, verifyAliasOrder: false }).trimEnd();
}

export function setYaml(doc: Document, path: Path, yaml: string, required = false) {
  const { contents } = parse(yaml);
  setText(doc, path, contents ? "-" : "", required);
  if (contents) doc.setIn(path, contents);
}

/** setList writes a list on one line, or removes it if it is empty. The items that stay keep their comments. */
export function setList(doc: Document, path: Path, items: string[]) {
  const node = doc.getIn(path, true);
  if (isSeq(node) && items.length > 0) {
    const written = new Map(node.items.map((item) => [textOf(item), item]));
    node.items = items.map((item) => written.get(item) ?? doc.createNode(item));
    return;
  }
  setText(doc, path, items[0] ?? "");
  const comment = isScalar(node) ? node.comment : undefined;
  if (items.length > 0) doc.setIn(path, Object.assign(doc.createNode(items, { flow: true }), { comment }));
}

/** itemsAt gives the path of each item of a list, which may be written without brackets if it has one. */
export function itemsAt(doc: Document, path: Path): Path[] {
  const node = nodeAt(doc, path);
  if (isSeq(node)) return node.items.map((_, i) => [...path, i]);
  return node ? [path] : [];
}

export function appendItem(doc: Document, path: Path, item: unknown) {
  if (!isSeq(nodeAt(doc, path))) {
    const list = doc.createNode(itemsAt(doc, path).map((at) => doc.getIn(at, true)));
    if (list.items.length === 0) setText(doc, path, "-");
    doc.setIn(path, list);
  }
  doc.addIn(path, item === "" ? scalarOf(item) : doc.createNode(item));
}
