import { useQueries } from "@tanstack/react-query";
import { Link } from "wouter";
import { briefly, live, queryOptions, useApi, type Run } from "../../api/client";
import { usePipelines } from "../../api/lists";
import { t } from "../../i18n";
import { Loaded } from "../../ui/feedback";
import { exactly } from "../../ui/format";
import { Card, Clipped, Page, When } from "../../ui/layout";
import { pipelineLink, runLink } from "../../ui/links";
import { State } from "../../ui/State";
import { List, Table } from "../../ui/Table";
import { runColumns } from "../runs/columns";
import { concerns } from "./concerns";
import { Welcome } from "./Welcome";

/** Lists leave tasks out, so each run that is examined costs a request. Long waits are among the oldest. */
const examined = 30;

function Attention({ recent, active }: { recent: Run[]; active: Run[] }) {
  const alerts = useApi("get", "/alerts", {}, { refetchInterval: 15_000 });
  const asking = useApi("get", "/runs", { params: { query: { asking: true } } }, live).data?.items ?? [];
  const ids = new Set([...asking, ...active.slice(-examined)].map((run) => run.id));
  const detailed = useQueries({
    queries: [...ids].map((id) =>
      queryOptions("get", "/runs/{id}", { params: briefly(id) }, { refetchInterval: 5000 }),
    ),
  });
  const rows = concerns(
    recent,
    detailed.flatMap((run) => run.data ?? []),
    alerts.data?.items ?? [],
  );
  return (
    <Card title={t("Needs attention")}>
      <Table
        rows={rows}
        empty="Nothing needs you now."
        columns={[
          ["What", (c) => <span className={`badge ${c.tone}`}>{t(c.kind)}</span>],
          [
            "Run",
            (c) => (
              <Link href={c.run ? runLink(c.run, c.task) : pipelineLink(c.project, c.pipeline)}>
                {c.project} / <b>{c.pipeline}</b>
              </Link>
            ),
          ],
          ["Date", (c) => <time>{c.date}</time>],
          ["Reason", (c) => <Clipped text={c.reason} />],
          ["Since", (c) => <When at={c.since} />],
        ]}
      />
    </Card>
  );
}

export function Home() {
  const pipelines = usePipelines();
  const recent = useApi("get", "/runs", { params: { query: { limit: 500 } } }, { refetchInterval: 5000 });
  const active = useApi(
    "get",
    "/runs",
    { params: { query: { state: ["queued", "running", "paused", "cancelling"], limit: 1000 } } },
    live,
  );
  const next = pipelines.data
    ?.flatMap((p) => (p.online && p.next_fire ? [{ ...p, at: p.next_fire }] : []))
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return (
    <Page title={t("Home")}>
      <Loaded query={pipelines}>
        {(all) =>
          all.length === 0 ? (
            <Welcome />
          ) : (
            <>
              <Loaded query={recent}>
                {({ items }) => <Attention recent={items ?? []} active={active.data?.items ?? []} />}
              </Loaded>
              <div className="halves level">
                <Card title={t("Under way")}>
                  <Loaded query={active}>
                    {({ items }) => (
                      <Table
                        rows={items?.slice(0, 8)}
                        empty="Nothing is running."
                        columns={[
                          [
                            "Run",
                            (r) => (
                              <Link href={runLink(r.id)}>
                                {r.project} / <b>{r.pipeline}</b>
                              </Link>
                            ),
                          ],
                          ["Date", (r) => <time>{r.date}</time>],
                          ["State", (r) => <State state={r.state} />],
                        ]}
                      />
                    )}
                  </Loaded>
                </Card>
                <Card title={t("Next scheduled")}>
                  <Table
                    rows={next?.slice(0, 8)}
                    empty="No schedule is online."
                    columns={[
                      [
                        "Pipeline",
                        (p) => (
                          <Link href={pipelineLink(p.project, p.name)}>
                            {p.project} / <b>{p.name}</b>
                          </Link>
                        ),
                      ],
                      ["Next run", (p) => <When at={p.at} />],
                      ["Time", (p) => exactly(p.at)],
                    ]}
                  />
                </Card>
              </div>
              <Card title={t("Latest runs")} actions={<Link href="/runs">{t("All runs")}</Link>}>
                <List
                  query={{ error: recent.error, data: recent.data && { items: recent.data.items?.slice(0, 8) ?? [] } }}
                  columns={runColumns}
                  empty="No runs to show."
                />
              </Card>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
