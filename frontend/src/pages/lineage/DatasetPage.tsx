import { Table2 } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { useApi, type Schema } from "../../api/client";
import { t } from "../../i18n";
import { Failure, Loaded, Loading, Notice } from "../../ui/feedback";
import { Facts, Page, When } from "../../ui/layout";
import { address, cellLink, runLink, useView } from "../../ui/links";
import { State } from "../../ui/State";
import { DatasetPanel } from "./DatasetPanel";
import { Gaps, jobName, MissingWaits } from "./Explanation";
import { LineageGraph } from "./LineageGraph";
import { Namespace } from "./Namespace";
import { checksOf, Quality } from "./Quality";
import { StartRepair } from "./StartRepair";

type Dataset = Schema["DatasetState"];

function View({ state }: { state: Dataset }) {
  const [{ column, date }, change] = useView();
  const { may } = useCaller();
  const dataset = address(state);
  const walk = { params: { query: { dataset, column } } };
  const [up, down] = [useApi("get", "/lineage/upstream", walk), useApi("get", "/lineage/downstream", walk)];
  const root = { namespace: state.namespace, name: state.name, column };
  const missing = useApi("get", "/lineage/missing").data?.missing ?? [];
  const go = (node?: Schema["Node"]) => node && change({ dataset: address(node), column: node.column }, false);
  const last = state.last_write;
  const notable = state.dates?.find((d) => d.state !== "ready") ?? state.dates?.[0];
  return (
    <Page
      fill
      title={column ? `${state.name}.${column}` : state.name}
      above={
        <>
          <Link href="/lineage">{t("Lineage")}</Link> / <Namespace of={state.namespace} />
        </>
      }
      actions={
        <>
          {column && (
            <button onClick={() => change({ column: undefined }, false)}>
              <Table2 />
              {t("Back to tables")}
            </button>
          )}
          {may("operator") && <StartRepair dataset={dataset} column={column} date={date} />}
        </>
      }
    >
      <Facts
        facts={[
          [t("Owner"), state.owner],
          [
            t("State"),
            notable && (
              <Link href={cellLink(state, notable.date)} title={notable.detail}>
                <State state={notable.state} /> {notable.date}
              </Link>
            ),
          ],
          [t("Last written"), last && <When at={last.at} />],
          [t("Date"), last?.date],
          [t("Rows"), last?.rows?.toLocaleString()],
          [t("Written by"), last && <Link href={runLink(last.run, last.job.task)}>{jobName(last.job)}</Link>],
          [t("Quality"), checksOf(state).length > 0 && <Quality dataset={state} />],
          [t("Schema changed"), state.changes?.[0] && <When at={state.changes[0].after.at} />],
        ]}
      />
      <Failure error={up.error ?? down.error} />
      <Gaps gaps={up.data?.unknown ?? down.data?.unknown} />
      <MissingWaits missing={missing.filter((m) => m.datasets?.some((d) => address(d) === dataset))} />
      {(up.data?.cut || down.data?.cut) && (
        <small>{t("The graph goes on. Choose a table at its edge to see more.")}</small>
      )}
      {!last && !state.uses?.length && (
        <Notice tone="busy">
          {t("No run has read or written this table yet. Its lineage is recorded as tasks run.")}
        </Notice>
      )}
      <div className="workspace">
        <div className="card">
          {up.isPending || down.isPending ? (
            <Loading />
          ) : (
            <LineageGraph
              root={root}
              edges={[...(up.data?.edges ?? []), ...(down.data?.edges ?? [])]}
              missing={missing}
              go={go}
            />
          )}
        </div>
        <DatasetPanel state={state} edges={up.data?.edges ?? []} />
      </div>
    </Page>
  );
}

export function DatasetPage({ dataset }: { dataset: string }) {
  const state = useApi("get", "/lineage/dataset", { params: { query: { dataset } } });
  return <Loaded query={state}>{(data) => <View state={data} />}</Loaded>;
}
