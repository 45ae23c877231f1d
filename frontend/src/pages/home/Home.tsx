import { Link } from "wouter";
import { live, useApi } from "../../api/client";
import { usePipelines } from "../../api/lists";
import { t } from "../../i18n";
import { Loaded } from "../../ui/feedback";
import { exactly } from "../../ui/format";
import { Card, Page, When } from "../../ui/layout";
import { pipelineLink, runLink } from "../../ui/links";
import { State } from "../../ui/State";
import { List, Table } from "../../ui/Table";
import { runColumns } from "../runs/columns";
import { Attention } from "./Attention";
import { Welcome } from "./Welcome";
import { WrongData } from "./WrongData";

export function Home() {
  const pipelines = usePipelines();
  const recent = useApi("get", "/runs", { params: { query: { limit: 8 } } }, { refetchInterval: 5000 });
  const active = useApi(
    "get",
    "/runs",
    { params: { query: { state: ["queued", "running", "paused", "cancelling"], limit: 8 } } },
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
              <Attention />
              <WrongData />
              <div className="halves level">
                <Card title={t("Under way")}>
                  <Loaded query={active}>
                    {({ items }) => (
                      <Table
                        rows={items}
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
                <List query={recent} columns={runColumns} empty="No runs to show." />
              </Card>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
