import { useState } from "react";
import { Link } from "wouter";
import { useApi, type Schema } from "../../api/client";
import { t, type Text } from "../../i18n";
import { Loaded } from "../../ui/feedback";
import { Card, Clipped, When } from "../../ui/layout";
import { pipelineLink, runLink } from "../../ui/links";
import { Table } from "../../ui/Table";
import { dateOf } from "../runs/columns";

const kinds: Record<Schema["Concern"]["kind"], [Text, tone: string]> = {
  approval: ["Approval", "busy"],
  breakpoint: ["Breakpoint", "warn"],
  paused: ["Paused", "warn"],
  deadline: ["Missed deadline", "bad"],
  failure: ["Failed", "bad"],
  long_wait: ["Long wait", "warn"],
};

function reasonOf({ kind, task, reason }: Schema["Concern"]) {
  const text = [task, reason].filter(Boolean).join(": ");
  return kind === "deadline" ? t("At the time: {0}", text) : text;
}

const [firstLimit, mostLimit] = [50, 10_000];

export function Attention() {
  const [limit, setLimit] = useState(firstLimit);
  const concerns = useApi(
    "get",
    "/concerns",
    { params: { query: { limit } } },
    { refetchInterval: 5000, placeholderData: (before) => before },
  );
  return (
    <Card title={t("Needs attention")}>
      <Loaded query={concerns}>
        {({ items, total }) => (
          <>
            <Table
              rows={items}
              empty="Nothing needs you now."
              columns={[
                ["What", (c) => <span className={`badge ${kinds[c.kind][1]}`}>{t(kinds[c.kind][0])}</span>],
                [
                  "Run",
                  (c) => (
                    <Link href={c.run ? runLink(c.run, c.task) : pipelineLink(c.project, c.pipeline)}>
                      {c.project} / <b>{c.pipeline}</b>
                    </Link>
                  ),
                ],
                ["Date", (c) => <time>{dateOf(c)}</time>],
                ["Reason", (c) => <Clipped text={reasonOf(c)} />],
                ["Since", (c) => <When at={c.since} />],
              ]}
            />
            {total > limit && (
              <footer className="row end">
                <small>{t("{0} of {1}", limit, total)}</small>
                {limit < mostLimit && (
                  <button onClick={() => setLimit(Math.min(10 * limit, mostLimit))}>{t("Show more")}</button>
                )}
              </footer>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
