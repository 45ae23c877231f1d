import { useQueries } from "@tanstack/react-query";
import {
  ClockAlert,
  Columns3,
  FileDiff,
  History,
  ShieldCheck,
  ShieldX,
  Table2,
  Unlink,
  type LucideIcon,
} from "lucide-react";
import { queryOptions, type Schema } from "../../api/client";
import { useWrongData } from "../../api/lists";
import { MarkIcon, type Box, type Mark } from "../../graph/BoxNode";
import { Graph } from "../../graph/Graph";
import { t, type Text } from "../../i18n";
import { address } from "../../ui/links";
import { checksOf } from "./Quality";

type Node = Schema["Node"];
type Dataset = Schema["DatasetState"];

/** Each table's marks cost a request, so only so many have them. */
const marked = 80;
const week = 7 * 86_400_000;

const mark = (icon: LucideIcon, label: Text, tone: string): Mark => ({ icon, label: t(label), tone });
const marks = {
  stale: mark(History, "Stale", "warn"),
  rejected: mark(ShieldX, "Rejected", "bad"),
  behind: mark(ClockAlert, "Behind its sources", "warn"),
  changed: mark(FileDiff, "Schema changed this week", "warn"),
  passed: mark(ShieldCheck, "Checks passed", "good"),
  failed: mark(ShieldX, "A check failed", "bad"),
  unawaited: mark(Unlink, "Read without waiting", "warn"),
};

/** The last write may be a repair of an old date, so the newest date is looked for among the latest uses and dates too. */
const newestOf = (table: Dataset) =>
  [
    table.last_write,
    ...(table.uses ?? []).filter((use) => use.access === "write"),
    table.dates?.find(({ state }) => state !== "missing" && state !== "building"),
  ]
    .map((written) => written?.date ?? "")
    .sort()
    .at(-1) ?? "";

function marksOf(table: Dataset, sources: Dataset[], missing: Schema["Missing"][]) {
  const [checks, change] = [checksOf(table), table.changes?.[0]];
  return [
    sources.some((source) => newestOf(source) > newestOf(table) && !!newestOf(table)) && marks.behind,
    change && Date.now() - Date.parse(change.after.at) < week && marks.changed,
    checks.length > 0 && (checks.every((c) => c.passed) ? marks.passed : marks.failed),
    missing.some((m) => m.datasets?.some((d) => address(d) === address(table))) && marks.unawaited,
  ].filter((found) => !!found);
}

/** In these, a dot is part of a name, as in orders.csv. */
const notDatabases = /^(file|s3a?|gs|hdfs|oss|abfss|wasbs|kafka|https?|sftp)\b/;

/** partsOf gives a name's parts from its end, since a box has room for little and tables differ there. */
const partsOf = ({ namespace, name }: Node) =>
  name.includes("/") || notDatabases.test(namespace) ? name.split("/").slice(-1) : name.split(".").reverse();

const idOf = (n: Node) => JSON.stringify([address(n), n.column]);

/** LineageGraph draws tables or, once a column is chosen, the columns that its values flow through. */
export function LineageGraph({
  root,
  edges,
  missing,
  go,
}: {
  root: Node;
  edges: Schema["Edge"][];
  missing: Schema["Missing"][];
  go: (node?: Node) => void;
}) {
  const flows = edges.flatMap(({ from, to }) =>
    from && to && idOf(from) !== idOf(to) && (!root.column || (from.column && to.column)) ? [{ from, to }] : [],
  );
  const nodes = new Map([root, ...flows.flatMap((f) => [f.from, f.to])].map((n) => [idOf(n), n]));
  const links = new Map(flows.map(({ from, to }) => [idOf(from) + idOf(to), { from: idOf(from), to: idOf(to) }]));
  const states = useQueries({
    queries: [...new Set([...nodes.values()].map(address))]
      .slice(0, marked)
      .map((dataset) => queryOptions("get", "/lineage/dataset", { params: { query: { dataset } } })),
  });
  const tables = new Map(states.flatMap(({ data }) => (data ? [[address(data), data]] : [])));
  const wrong = Map.groupBy(useWrongData().data?.items ?? [], address);
  const into = Map.groupBy(flows, (f) => idOf(f.to));
  const boxes = [...nodes].map(([id, n]): Box => {
    const table = tables.get(address(n));
    const sources = (into.get(id) ?? []).flatMap((f) => tables.get(address(f.from)) ?? []);
    const flagged = (wrong.get(address(n)) ?? []).map((w) => (w.rejected ? marks.rejected : marks.stale));
    const others = table ? marksOf(table, sources, missing) : [];
    // Rows that are rejected say more of a table than its last check does.
    const hidden = flagged.includes(marks.rejected) ? [marks.failed, marks.passed] : [];
    const [title = n.name, schema] = partsOf(n);
    const common = { id, marks: [...flagged, ...others.filter((m) => !hidden.includes(m))] };
    return n.column
      ? { ...common, title: n.column, detail: n.name, icon: Columns3 }
      : { ...common, title, detail: [table && newestOf(table), schema].filter(Boolean).join(" · "), icon: Table2 };
  });
  const shown = new Set(boxes.flatMap((box) => box.marks ?? []));
  return (
    <>
      <div className="pane">
        <Graph boxes={boxes} links={[...links.values()]} selected={[idOf(root)]} onSelect={(id) => go(nodes.get(id))} />
      </div>
      <div className="legend">
        {[...shown].map((m) => (
          <small key={m.label} className="tight">
            <MarkIcon {...m} /> {m.label}
          </small>
        ))}
      </div>
    </>
  );
}
