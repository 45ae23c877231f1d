import { Columns3, Table2 } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { useApi, type Schema } from "../../api/client";
import { Graph, type Box } from "../../graph/Graph";
import { t } from "../../i18n";
import { Failure, Loaded, Loading } from "../../ui/feedback";
import { Facts, Page, Tabs, When } from "../../ui/layout";
import { address, runLink, useView } from "../../ui/links";
import { StateIcon } from "../../ui/State";
import { Table } from "../../ui/Table";
import { Explanation, Gaps, jobName } from "./Explanation";
import { StartRepair } from "./StartRepair";

type Dataset = Schema["DatasetState"];

const checksOf = (d: Dataset) => d.quality?.flatMap((q) => q.results ?? []) ?? [];

export function Quality({ dataset }: { dataset: Dataset }) {
  const checks = checksOf(dataset);
  const passed = checks.filter((c) => c.passed).length;
  return (
    checks.length > 0 && (
      <span className="tight">
        <StateIcon state={passed === checks.length ? "succeeded" : "failed"} />
        {t("{0} of {1} checks passed", passed, checks.length)}
      </span>
    )
  );
}

const idOf = (n: Schema["Node"]) => JSON.stringify([address(n), n.column]);

/** graphOf draws tables or, once a column is chosen, the columns that its values flow through. */
function graphOf(root: Schema["Node"], edges: Schema["Edge"][]) {
  const flows = root.column ? edges.filter((e) => e.from?.column && e.to?.column) : edges;
  const writers = new Map(flows.flatMap((e) => (e.to && e.from ? [[idOf(e.to), e.job]] : [])));
  const nodes = new Map([root, ...flows.flatMap((e) => [e.from ?? [], e.to ?? []].flat())].map((n) => [idOf(n), n]));
  const links = new Map(
    flows.flatMap(({ from, to }) =>
      from && to && idOf(from) !== idOf(to) ? [[idOf(from) + idOf(to), { from: idOf(from), to: idOf(to) }]] : [],
    ),
  );
  const boxes = [...nodes].map(([id, n]): Box => {
    const writer = writers.get(id);
    return n.column
      ? { id, title: n.column, detail: n.name, icon: <Columns3 /> }
      : {
          id,
          title: n.name.split("/").at(-1) ?? n.name,
          detail: writer && `${writer.pipeline ?? writer.project}:${writer.task}`,
          icon: <Table2 />,
        };
  });
  return { nodes, boxes, links: [...links.values()] };
}

function Why({ dataset }: { dataset: string }) {
  const [{ date }, change] = useView();
  const why = useApi("get", "/lineage/why", { params: { query: { dataset, date } } });
  return (
    <>
      <label className="row">
        {t("Why is it late or wrong on")}
        <input type="date" value={date ?? why.data?.date ?? ""} onChange={(e) => change({ date: e.target.value })} />
      </label>
      <Loaded query={why}>{(explanation) => <Explanation {...explanation} />}</Loaded>
    </>
  );
}

const fieldName = (f?: Schema["Field"]) => f && `${f.name} ${f.type ?? ""}`;

function View({ state }: { state: Dataset }) {
  const [{ column, panel = "columns" }, change] = useView();
  const { may } = useCaller();
  const dataset = address(state);
  const walk = { params: { query: { dataset, column } } };
  const [up, down] = [useApi("get", "/lineage/upstream", walk), useApi("get", "/lineage/downstream", walk)];
  const root = { namespace: state.namespace, name: state.name, column };
  const { nodes, ...graph } = graphOf(root, [...(up.data?.edges ?? []), ...(down.data?.edges ?? [])]);
  const into = up.data?.edges?.filter((e) => e.to && address(e.to) === dataset) ?? [];
  const columns = state.columns ?? [];
  const go = (node?: Schema["Node"]) => node && change({ dataset: address(node), column: node.column }, false);
  const last = state.last_write;
  return (
    <Page
      fill
      title={column ? `${state.name}.${column}` : state.name}
      above={
        <>
          <Link href="/lineage">{t("Lineage")}</Link> / {state.namespace}
        </>
      }
      actions={
        <>
          {column && (
            <button onClick={() => change({ column: undefined }, false)}>
              <Table2 />
              {t("Back to tables")}
            </button>
          )}
          {may("operator") && <StartRepair dataset={dataset} column={column} date={last?.date} />}
        </>
      }
    >
      <Facts
        facts={[
          [t("Last written"), last && <When at={last.at} />],
          [t("Date"), last?.date],
          [t("Rows"), last?.rows?.toLocaleString()],
          [t("Written by"), last && <Link href={runLink(last.run, last.job.task)}>{jobName(last.job)}</Link>],
          [t("Quality"), checksOf(state).length > 0 && <Quality dataset={state} />],
          [t("Schema changed"), state.changes?.[0] && <When at={state.changes[0].after.at} />],
        ]}
      />
      <Failure error={up.error ?? down.error} />
      <Gaps gaps={up.data?.unknown ?? down.data?.unknown} />
      <div className="workspace">
        <div className="card">
          <div className="pane">
            {up.isPending || down.isPending ? (
              <Loading />
            ) : (
              <Graph {...graph} selected={[idOf(root)]} onSelect={(id) => go(nodes.get(id))} />
            )}
          </div>
        </div>
        <aside className="card">
          <Tabs
            tabs={{ columns: "Columns", why: "Why", quality: "Quality", changes: "Schema changes", uses: "Uses" }}
            current={panel}
            choose={(panel) => change({ panel })}
          />
          <div className={panel === "why" ? "pane stack" : "pane"}>
            {panel === "columns" && (
              <Table
                rows={columns}
                empty="Its columns are not known."
                columns={[
                  [
                    "Column",
                    (c) => (
                      <button aria-pressed={c.name === column} onClick={() => go({ ...root, column: c.name })}>
                        {c.name}
                      </button>
                    ),
                  ],
                  ["Type", (c) => <code>{c.type}</code>],
                ]}
              />
            )}
            {panel === "columns" && column && (
              <Table
                rows={into.filter((e) => e.from?.column)}
                empty="Nothing is known to flow into it."
                columns={[
                  ["Comes from", (e) => `${e.from?.name}.${e.from?.column}`],
                  ["As", (e) => <code>{e.expression ?? e.role}</code>],
                ]}
              />
            )}
            {panel === "why" && <Why dataset={dataset} />}
            {panel === "quality" && (
              <Table
                rows={checksOf(state)}
                empty="No check has looked at it."
                columns={[
                  [
                    "Check",
                    (c) => (
                      <span className="tight">
                        <StateIcon state={c.passed ? "succeeded" : "failed"} />
                        {c.name}
                      </span>
                    ),
                  ],
                  ["Result", (c) => c.summary],
                ]}
              />
            )}
            {panel === "changes" && (
              <Table
                rows={state.changes}
                empty="None"
                columns={[
                  ["Time", (c) => <When at={c.after.at} />],
                  ["What", (c) => c.kind],
                  ["Before", (c) => fieldName(c.old)],
                  ["After", (c) => fieldName(c.new)],
                ]}
              />
            )}
            {panel === "uses" && (
              <Table
                rows={state.uses}
                empty="None"
                columns={[
                  ["Task", (u) => <Link href={runLink(u.run, u.job.task)}>{jobName(u.job)}</Link>],
                  ["Action", (u) => u.access],
                  ["Date", (u) => <time>{u.date}</time>],
                ]}
              />
            )}
          </div>
        </aside>
      </div>
    </Page>
  );
}

export function DatasetPage({ dataset }: { dataset: string }) {
  const state = useApi("get", "/lineage/dataset", { params: { query: { dataset } } });
  return <Loaded query={state}>{(data) => <View state={data} />}</Loaded>;
}
