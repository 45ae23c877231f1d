import { Link } from "wouter";
import { useWrongData } from "../../api/lists";
import { t } from "../../i18n";
import { Failure } from "../../ui/feedback";
import { Card, Clipped } from "../../ui/layout";
import { cellLink } from "../../ui/links";
import { State } from "../../ui/State";
import { Table } from "../../ui/Table";

const shown = 10;

/** WrongData lists the tables that are stale or rejected, if there are any. */
export function WrongData() {
  const { data, error } = useWrongData();
  const wrong = data?.items ?? [];
  if (wrong.length === 0) return <Failure error={error} />;
  return (
    <Card title={t("Stale or rejected data")} actions={<Link href="/data">{t("All data")}</Link>}>
      <Table
        rows={wrong.slice(0, shown)}
        empty="None"
        columns={[
          ["State", (w) => <State state={w.rejected ? "rejected" : "stale"} />],
          [
            "Table",
            (w) => (
              <Link href={cellLink(w, w.dates?.[0] ?? "")}>
                <b>{w.name}</b>
              </Link>
            ),
          ],
          [
            "Dates",
            ({ dates }) => (
              <time title={dates?.join(", ")}>
                {dates?.[0]}
                {dates && dates.length > 1 && ` +${dates.length - 1}`}
              </time>
            ),
          ],
          ["Reason", (w) => <Clipped text={w.cause} />],
        ]}
      />
      {wrong.length > shown && (
        <footer className="row end">
          <small>{t("{0} of {1}", shown, wrong.length)}</small>
        </footer>
      )}
    </Card>
  );
}
