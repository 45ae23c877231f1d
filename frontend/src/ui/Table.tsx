import { useState, type ReactNode } from "react";
import { t, type Text } from "../i18n";
import { Empty, Loaded } from "./feedback";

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

/** usePaging remembers the cursors that led to the present page, and forgets them when the filter changes. */
export function usePaging(filter = "") {
  const [kept, keep] = useState({ filter, trail: [] as string[] });
  const trail = kept.filter === filter ? kept.trail : [];
  return {
    cursor: trail.at(-1),
    back: () => keep({ filter, trail: trail.slice(0, -1) }),
    forward: (next: string) => keep({ filter, trail: [...trail, next] }),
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
