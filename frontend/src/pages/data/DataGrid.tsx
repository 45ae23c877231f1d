import { memo, useState, type FocusEvent, type KeyboardEvent, type UIEvent } from "react";
import { Link } from "wouter";
import type { Schema } from "../../api/client";
import { language, t } from "../../i18n";
import { address, amend, datasetLink, useView } from "../../ui/links";
import { stateName } from "../../ui/State";

type Row = Schema["GridRow"];

/** Only the rows near those in view have cells and a link, since a page may hold 30,000. The height is that in data.css. */
const [rowHeight, margin] = [26, 8];

const month = new Intl.DateTimeFormat(language, { month: "short", timeZone: "UTC" });

function Heading({ dates }: { dates: string[] }) {
  return (
    <div role="row" className="heading">
      <div role="columnheader">{t("Table")}</div>
      {dates.map((date, i) => {
        const day = new Date(date);
        const begins = day.getUTCDate() === 1 || (i === 0 && day.getUTCDate() < 26);
        return (
          <div key={date} role="columnheader" title={date} className={day.getUTCDay() % 6 ? undefined : "weekend"}>
            <b>{begins && month.format(day)}</b>
            {(dates.length <= 31 || day.getUTCDate() % 2 === 1) && day.getUTCDate()}
          </div>
        );
      })}
    </div>
  );
}

const Line = memo(function Line({
  row,
  dates,
  near,
  chosen,
}: {
  row: Row;
  dates: string[];
  near: boolean;
  chosen?: string;
}) {
  const dataset = address(row);
  const states = row.states ?? [];
  // Tab stops once in each row, and the arrows move on from there.
  const stop = chosen ?? dates[states.findLastIndex(Boolean)];
  return (
    <div role="row">
      <div role="rowheader" title={dataset}>
        {near ? <Link href={datasetLink(row)}>{row.name}</Link> : <span>{row.name}</span>}
      </div>
      {near &&
        dates.map((date, i) => {
          const state = states[i];
          const label = state && `${row.name} · ${date} · ${stateName(state)}`;
          return (
            <div key={date} role="gridcell">
              {state && (
                <button
                  className={`cell ${state}`}
                  title={label}
                  aria-label={label}
                  aria-current={date === chosen}
                  tabIndex={date === stop ? 0 : -1}
                  onClick={() => amend({ dataset, date })}
                />
              )}
            </div>
          );
        })}
    </div>
  );
});

const steps: Record<string, [rows: number, columns: number]> = {
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
};

/** moveAmongCells moves the focus to the next cell that has a state. */
function moveAmongCells(e: KeyboardEvent<HTMLElement>) {
  const [step, cell] = [steps[e.key], (e.target as HTMLElement).closest("[role=gridcell]")];
  if (!step || !cell?.parentElement) return;
  e.preventDefault();
  const lines = [...e.currentTarget.children];
  let [row, column] = [lines.indexOf(cell.parentElement), [...cell.parentElement.children].indexOf(cell)];
  for (;;) {
    const next = lines[(row += step[0])]?.children[(column += step[1])];
    const button = next?.querySelector("button");
    if (!next || button) return button?.focus();
  }
}

/** DataGrid has a row for each table and a column for each date. A click on a cell puts it in the address. */
export function DataGrid({ dates, rows }: { dates: string[]; rows: Row[] }) {
  const [view] = useView();
  const [top, setTop] = useState(0);
  // The row with the focus keeps its cells, or scrolling would drop the focus.
  const [focused, setFocused] = useState<number>();
  const noteFocus = (e: FocusEvent) =>
    setFocused([...e.currentTarget.children].findIndex((line) => line.contains(e.target)) - 1);
  const follow = (e: UIEvent) => setTop(Math.floor(e.currentTarget.scrollTop / rowHeight));
  const bottom = top + Math.ceil(innerHeight / rowHeight);
  return (
    <div
      role="grid"
      aria-label={t("Tables by date")}
      className="pane data-grid"
      onScroll={follow}
      onFocus={noteFocus}
      onKeyDown={moveAmongCells}
    >
      <Heading dates={dates} />
      {rows.map((row, i) => (
        <Line
          key={address(row)}
          {...{ row, dates }}
          near={(i > top - margin && i < bottom) || (focused !== undefined && Math.abs(i - focused) <= 1)}
          chosen={address(row) === view.dataset ? view.date : undefined}
        />
      ))}
    </div>
  );
}
