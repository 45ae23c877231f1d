import { Ban, Pause, Play } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { t } from "../../i18n";
import { Failure, Loaded } from "../../ui/feedback";
import { Act, Ask } from "../../ui/buttons";
import { spanOf } from "../../ui/format";
import { Card, Facts, Page, When } from "../../ui/layout";
import { datasetLink } from "../../ui/links";
import { State } from "../../ui/State";
import { Leftovers, Plan } from "./Plan";

export default function RepairPage({ id }: { id: string }) {
  const { may } = useCaller();
  const on = { params: { path: { id } } };
  const repair = useApi("get", "/repairs/{id}", on, { refetchInterval: 1000 });
  return (
    <Loaded query={repair}>
      {(r) => (
        <Page
          title={t("Repair")}
          above={r.target.name ? <Link href={datasetLink(r.target)}>{r.target.name}</Link> : t("Stale data")}
          beside={<State state={r.state} />}
          actions={
            r.steps?.every((step) => may("operator", step.project)) && (
              <>
                {r.state === "running" && (
                  <Act label="Pause" icon={Pause} act={() => api.POST("/repairs/{id}/pause", on)} />
                )}
                {["paused", "failed", "cancelled"].includes(r.state) && (
                  <Act label="Resume" icon={Play} kind="primary" act={() => api.POST("/repairs/{id}/resume", on)} />
                )}
                {!r.ended_at && (
                  <Ask label="Cancel repair" icon={Ban} kind="danger" act={() => api.POST("/repairs/{id}/cancel", on)}>
                    {t("The runs under way are cancelled, and no more start.")}
                  </Ask>
                )}
              </>
            )
          }
        >
          <Facts
            facts={[
              [t("Dates"), spanOf(r)],
              [t("Started by"), r.started_by],
              [t("Started"), <When at={r.created_at} />],
            ]}
          />
          {r.state !== "incomplete" && <Failure error={r.error} />}
          {r.state !== "failed" && <Leftovers {...r} />}
          <Card>
            <Plan steps={r.steps} />
          </Card>
          {r.state === "failed" && <Leftovers {...r} />}
        </Page>
      )}
    </Loaded>
  );
}
