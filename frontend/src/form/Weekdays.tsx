import { t } from "../i18n";
import { week, weekdayName } from "../ui/format";

/** Weekdays chooses days of the week, of which Sunday is 0. */
export function Weekdays({ chosen, choose }: { chosen: number[]; choose: (days: number[]) => void }) {
  return (
    <div className="row" role="group" aria-label={t("Days of the week")}>
      {week.map((day) => (
        <label key={day} className="check">
          <input
            type="checkbox"
            checked={chosen.includes(day)}
            onChange={({ target }) => choose(week.filter((d) => (d === day ? target.checked : chosen.includes(d))))}
          />
          {weekdayName(day)}
        </label>
      ))}
    </div>
  );
}
