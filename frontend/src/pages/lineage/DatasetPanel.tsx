import { Link } from "wouter";
import { useApi, type Schema } from "../../api/client";
import { t } from "../../i18n";
import { Loaded } from "../../ui/feedback";
import { Tabs, When } from "../../ui/layout";
import { address, runLink, useView } from "../../ui/links";
import { StateIcon } from "../../ui/State";
import { Table } from "../../ui/Table";
import { Explanation, jobName } from "./Explanation";
import { checksOf } from "./Quality";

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

/** DatasetPanel tells all that is known of a table, given the edges upstream of it. */
export function DatasetPanel({ state, edges }: { state: Schema["DatasetState"]; edges: Schema["Edge"][] }) {
  const [{ column, panel = "columns" }, change] = useView();
  const dataset = address(state);
  const into = edges.filter((e) => e.to && address(e.to) === dataset);
  return (
    <aside className="card narrow">
      <Tabs
        tabs={{ columns: "Columns", why: "Why", quality: "Quality", changes: "Schema changes", uses: "Uses" }}
        current={panel}
        choose={(panel) => change({ panel })}
      />
      <div className={panel === "why" ? "pane stack" : "pane"}>
        {panel === "columns" && (
          <Table
            rows={state.columns}
            empty="Its columns are not known."
            columns={[
              [
                "Column",
                (c) => (
                  <button
                    className="link"
                    aria-pressed={c.name === column}
                    onClick={() => change({ column: c.name }, false)}
                  >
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
  );
}
