import type { ReactNode } from "react";
import { useSearchParams } from "wouter";
import { t, type Text } from "../i18n";
import { Empty, Loaded } from "./feedback";
import { amend } from "./links";

/** A column without a heading holds a row's buttons. */
export type Column<Row> = [heading: Text | null, cell: (row: Row) => ReactNode];

interface Shape<Row> {
  columns: Column<Row>[];
  empty: Text;
  rowKey?: (row: Row) => string;
}

export function Table<Row>({ rows, columns, empty, rowKey }: Shape<Row> & { rows?: Row[] | null }) {
  if (!rows?.length) return <Empty>{t(empty)}</Empty>;
  return (
    <div className="scroll">
      <table>
        <thead>
          <tr>
            {columns.map(([heading], i) => (
              <th key={i}>{heading && t(heading)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={rowKey?.(row) ?? i}>
              {columns.map(([heading, cell], j) => (
                <td key={j} className={heading ? undefined : "actions"}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** usePaging keeps in the address the cursors that led to the present page. */
export function usePaging() {
  const trail = useSearchParams()[0].getAll("page");
  return {
    trail,
    cursor: trail.at(-1),
    back: () => amend({ page: trail.slice(0, -1) }),
    forward: (next: string) => amend({ page: [...trail, next] }),
  };
}

/** List is a table of what one of the API's lists answers. */
export function List<Row>({
  query,
  paging,
  ...shape
}: Shape<Row> & {
  query: { data: { items: Row[] | null; next?: string } | undefined; error: unknown };
  paging?: ReturnType<typeof usePaging>;
}) {
  return (
    <Loaded query={query}>
      {({ items, next }) => (
        <>
          <Table rows={items} {...shape} />
          {paging && (paging.cursor || next) && (
            <footer className="row end">
              <button disabled={!paging.cursor} onClick={paging.back}>
                {t("Previous")}
              </button>
              <button disabled={!next} onClick={() => next && paging.forward(next)}>
                {t("Next")}
              </button>
            </footer>
          )}
        </>
      )}
    </Loaded>
  );
}
