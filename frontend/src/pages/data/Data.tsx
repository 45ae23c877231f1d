import { usePrefetchQuery } from "@tanstack/react-query";
import { useCaller } from "../../api/caller";
import { queryOptions, useApi } from "../../api/client";
import { t } from "../../i18n";
import { Empty, Loaded } from "../../ui/feedback";
import { ProjectFilter, Search } from "../../ui/filters";
import { Check } from "../../ui/forms";
import { Page } from "../../ui/layout";
import { address, useView } from "../../ui/links";
import { stateName } from "../../ui/State";
import { usePaging } from "../../ui/Table";
import { useSettled } from "../../ui/useSettled";
import { StartRepair } from "../lineage/StartRepair";
import { CellPanel } from "./CellPanel";
import "./data.css";
import { DataGrid } from "./DataGrid";

const states = ["ready", "building", "missing", "rejected", "stale"];
const spans = [14, 30, 60];
const pageSize = 500;

/** weekAfter is the last date of a grid that is to show some date, and what came of it. */
const weekAfter = (date = "") =>
  isNaN(Date.parse(date)) ? undefined : new Date(Date.parse(date) + 7 * 86_400_000).toISOString().slice(0, 10);

/** useGridQuery is the page of the grid that the address names. */
function useGridQuery() {
  const [view] = useView();
  return {
    search: useSettled(view.search),
    project: view.project,
    last: view.last ?? weekAfter(view.around),
    days: spans.find((span) => String(span) === view.days) ?? 30,
    trouble: !!view.trouble || undefined,
    cursor: usePaging().cursor,
    limit: pageSize,
  };
}

/** GridAhead has the server begin on the grid while the rest of the app is still starting. */
export function GridAhead() {
  usePrefetchQuery(queryOptions("get", "/lineage/grid", { params: { query: useGridQuery() } }));
  return null;
}

export function Data() {
  const [view, change] = useView();
  const { may } = useCaller();
  const paging = usePaging();
  const query = useGridQuery();
  const grid = useApi(
    "get",
    "/lineage/grid",
    { params: { query } },
    { refetchInterval: 10_000, placeholderData: (before) => before },
  );
  const rows = grid.data?.items ?? [];
  const chosen = rows.find((row) => address(row) === view.dataset);
  const next = grid.data?.next;
  return (
    <Page
      fill
      title={t("Data")}
      actions={
        rows.some((row) => row.states?.includes("stale") && may("operator", row.owner)) && (
          <StartRepair label="Repair all that is stale" stale project={view.project} />
        )
      }
    >
      <div className="row">
        <Search label="Find a table" />
        <ProjectFilter />
        <select aria-label={t("Dates")} value={query.days} onChange={(e) => change({ days: e.target.value })}>
          {spans.map((span) => (
            <option key={span} value={span}>
              {t("{0} days until", span)}
            </option>
          ))}
        </select>
        <input
          type="date"
          aria-label={t("Last date")}
          value={query.last ?? grid.data?.dates?.at(-1) ?? ""}
          onChange={(e) => change({ last: e.target.value, around: undefined })}
        />
        <Check
          label={t("Only tables with trouble")}
          checked={!!view.trouble}
          onChange={(e) => change({ trouble: e.target.checked ? "1" : undefined })}
        />
      </div>
      <div className="workspace">
        <div className="card">
          <Loaded query={grid}>
            {({ dates }) =>
              rows.length > 0 ? (
                <DataGrid dates={dates ?? []} rows={rows} />
              ) : (
                <div className="pane">
                  <Empty>
                    {t(
                      view.search || view.project || view.trouble
                        ? "Nothing matches."
                        : "Tables appear here once a run has written them.",
                    )}
                  </Empty>
                </div>
              )
            }
          </Loaded>
          <div className="legend">
            {states.map((state) => (
              <small key={state} className="tight">
                <span className={`cell ${state}`} /> {stateName(state)}
              </small>
            ))}
            <span className="grow" />
            {paging.cursor && (
              <button className="link" onClick={paging.back}>
                {t("Previous")}
              </button>
            )}
            {next && (
              <button className="link" onClick={() => paging.forward(next)}>
                {t("Next")}
              </button>
            )}
          </div>
        </div>
      </div>
      {chosen && view.date && <CellPanel key={`${view.dataset} ${view.date}`} row={chosen} date={view.date} />}
    </Page>
  );
}
