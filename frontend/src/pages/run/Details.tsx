import { useQuery } from "@tanstack/react-query";
import { api, briefly, live, parseExactly, type Run } from "../../api/client";
import { t } from "../../i18n";
import { Loaded } from "../../ui/feedback";
import { Values, When } from "../../ui/layout";
import { Table } from "../../ui/Table";

function View({ run }: { run: Run }) {
  const { params, ...options } = run.launch;
  return (
    <>
      <h3>{t("Parameters")}</h3>
      <Values values={params} />
      <h3>{t("Launch options")}</h3>
      <Values values={options} />
      <h3>{t("Outputs")}</h3>
      <Values values={run.outputs} />
      <h3>{t("Who did what")}</h3>
      <Table
        rows={run.events}
        empty="Nobody has steered this run."
        columns={[
          ["Time", (e) => <When at={e.at} />],
          ["User", (e) => e.actor],
          ["Action", (e) => e.action],
          ["Task", (e) => e.task],
          ["Comment", (e) => e.detail],
        ]}
      />
    </>
  );
}

/** Details reads the run for itself: keeping the digits of its values would slow the graph, which reads it far more often. */
export function Details({ id }: { id: string }) {
  const read = async () => {
    const { data = "" } = await api.GET("/runs/{id}", { params: briefly(id), parseAs: "text" });
    return parseExactly(data) as Run;
  };
  const run = useQuery({ queryKey: ["details", id], queryFn: read, ...live });
  return <Loaded query={run}>{(data) => <View run={data} />}</Loaded>;
}
