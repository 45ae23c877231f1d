import { ChevronLeft, ChevronRight } from "lucide-react";
import { useState, type KeyboardEvent } from "react";
import { language, t } from "../../i18n";
import { week, weekdayName } from "../../ui/format";

interface Props {
  holds: (date: string) => boolean;
  /** Whether a day departs from the weekly rule. */
  listed: (date: string) => boolean;
  /** Without it, days cannot be changed. */
  toggle?: (date: string) => void;
}

const arrows: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 };

/** A month is one stop for Tab, and the arrow keys move between days. */
function move(e: KeyboardEvent) {
  const days = [...e.currentTarget.querySelectorAll("button")];
  const step = arrows[e.key];
  if (!step) return;
  e.preventDefault();
  days[days.indexOf(e.target as HTMLButtonElement) + step]?.focus();
}

function Month({ year, month, holds, listed, toggle }: Props & { year: number; month: number }) {
  const first = new Date(year, month);
  const days = Array.from({ length: new Date(year, month + 1, 0).getDate() }, (_, i) =>
    new Date(Date.UTC(year, month, i + 1)).toISOString().slice(0, 10),
  );
  return (
    <div className="month">
      <h3>{first.toLocaleDateString(language, { month: "long" })}</h3>
      {week.map((day) => (
        <small key={day}>{weekdayName(day, "narrow")}</small>
      ))}
      {days.map((date, i) => (
        <button
          key={date}
          type="button"
          className={listed(date) ? "listed" : undefined}
          style={i === 0 ? { gridColumnStart: week.indexOf(first.getDay()) + 1 } : undefined}
          tabIndex={i === 0 ? 0 : -1}
          aria-label={date}
          aria-pressed={holds(date)}
          aria-disabled={!toggle}
          onClick={() => toggle?.(date)}
        >
          {i + 1}
        </button>
      ))}
    </div>
  );
}

/** Year shows which days a calendar holds. */
export function Year(props: Props) {
  const [year, setYear] = useState(() => new Date().getFullYear());
  return (
    <>
      <div className="row">
        <button type="button" aria-label={t("Previous")} onClick={() => setYear(year - 1)}>
          <ChevronLeft />
        </button>
        <b>{year}</b>
        <button type="button" aria-label={t("Next")} onClick={() => setYear(year + 1)}>
          <ChevronRight />
        </button>
        <small>{t("Days without runs are struck out. Exceptions to the week are outlined.")}</small>
      </div>
      <div className="year" onKeyDown={move}>
        {Array.from({ length: 12 }, (_, month) => (
          <Month key={month} year={year} month={month} {...props} />
        ))}
      </div>
    </>
  );
}
