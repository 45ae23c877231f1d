import { CalendarRange, X } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { live, useApi, type Schema } from "../../api/client";
import { t } from "../../i18n";
import { withButtons } from "../../ui/advice";
import { Loaded } from "../../ui/feedback";
import { address, amend, datasetLink, pipelineLink, runLink } from "../../ui/links";
import { State } from "../../ui/State";
import { Explanation } from "../lineage/Explanation";
import { Namespace } from "../lineage/Namespace";
import { StartRepair } from "../lineage/StartRepair";

interface Cell {
  row: Schema["GridRow"];
  date: string;
}

/** Remedy is the button that puts a cell right. A date that had no run has nothing to repair, and is backfilled, so that it gets its schedule's values. */
function Remedy({ row, date, state, run, lacks }: Cell & Schema["DateState"]) {
  const { may } = useCaller();
  if (state === "building" || !may("operator", lacks?.project ?? row.owner)) return null;
  if (state === "stale") return <StartRepair stale project={row.owner} />;
  if (state !== "missing" || run)
    return <StartRepair dataset={address(row)} date={date} rebuild={state === "rejected"} />;
  return (
    lacks?.pipeline && (
      <Link
        className="button primary"
        href={`${pipelineLink(lacks.project, lacks.pipeline)}?${new URLSearchParams({ dialog: "Backfill", missing: date })}`}
      >
        <CalendarRange />
        {t("Backfill")}
      </Link>
    )
  );
}

/** Reasons has what the cell says and its first cause, or only the better of them where they tell the same. */
function Reasons({ row, date, state, detail }: Cell & Schema["DateState"]) {
  const why = useApi("get", "/lineage/why", { params: { query: { dataset: address(row), date } } });
  const same = why.data?.cause?.kind === state;
  const said = detail && <p>{withButtons(detail, state === "stale" ? "Repair" : undefined)}</p>;
  if (same && state === "stale") return said;
  return (
    <>
      {!(same && state === "rejected") && said}
      <Loaded query={why}>{(explanation) => <Explanation {...explanation} />}</Loaded>
    </>
  );
}

/** CellPanel says how a table stands for a date, and why. */
export function CellPanel({ row, date }: Cell) {
  const cell = useApi("get", "/lineage/state", { params: { query: { dataset: address(row), date } } }, live);
  return (
    <aside className="card cell-panel" aria-label={t("Why")}>
      <header>
        <div className="row">
          <h2>
            <Link href={datasetLink(row)}>{row.name}</Link> · {date}
          </h2>
          {cell.data && <State state={cell.data.state} />}
          <small>
            <Namespace of={row.namespace} />
          </small>
          {row.owner && <small>{t("Owner: {0}", row.owner)}</small>}
        </div>
        <div className="row">
          {cell.data?.run && (
            <Link className="button" href={runLink(cell.data.run, cell.data.lacks?.task)}>
              {t("Open the run")}
            </Link>
          )}
          {cell.data && <Remedy {...cell.data} row={row} />}
          <button
            className="plain"
            aria-label={t("Close")}
            onClick={() => amend({ dataset: undefined, date: undefined })}
          >
            <X />
          </button>
        </div>
      </header>
      <div className="stack">
        <Loaded query={cell}>{(said) => <Reasons key={said.state} {...said} row={row} />}</Loaded>
      </div>
    </aside>
  );
}
