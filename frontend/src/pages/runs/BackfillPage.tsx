import { Ban, Pause, Play, RotateCcw } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { t } from "../../i18n";
import { Failure, Loaded } from "../../ui/feedback";
import { Act, Ask } from "../../ui/buttons";
import { spanOf } from "../../ui/format";
import { Facts, Page, When } from "../../ui/layout";
import { pipelineLink } from "../../ui/links";
import { State } from "../../ui/State";
import { Progress } from "./columns";
import { RunList } from "./Runs";

export default function BackfillPage({ id }: { id: string }) {
  const { may } = useCaller();
  const on = { params: { path: { id } } };
  const backfill = useApi("get", "/backfills/{id}", on, { refetchInterval: 1000 });
  return (
    <Loaded query={backfill}>
      {(b) => (
        <Page
          title={t("Backfill")}
          above={
            <Link href={pipelineLink(b.project, b.pipeline)}>
              {b.project} / {b.pipeline}
            </Link>
          }
          beside={<State state={b.state} />}
          actions={
            may("operator", b.project) && (
              <>
                {b.state === "running" && (
                  <Act label="Pause" icon={Pause} act={() => api.POST("/backfills/{id}/pause", on)} />
                )}
                {b.state === "paused" && (
                  <Act label="Resume" icon={Play} kind="primary" act={() => api.POST("/backfills/{id}/resume", on)} />
                )}
                {(b.state === "failed" || b.state === "cancelled") && (
                  <Act
                    label="Retry"
                    icon={RotateCcw}
                    kind="primary"
                    act={() => api.POST("/backfills/{id}/retry", on)}
                  />
                )}
                {!b.ended_at && (
                  <Ask
                    label="Cancel backfill"
                    icon={Ban}
                    kind="danger"
                    act={() => api.POST("/backfills/{id}/cancel", on)}
                  >
                    {t("The runs under way are cancelled, and no more start.")}
                  </Ask>
                )}
              </>
            )
          }
        >
          <Facts
            facts={[
              [t("Dates"), spanOf(b)],
              [t("Progress"), <Progress backfill={b} />],
              [t("Runs at a time"), b.parallel],
              [t("Started by"), b.started_by],
              [t("Started"), <When at={b.created_at} />],
            ]}
          />
          <Failure error={b.error} />
          <RunList project={b.project} backfill={id} />
        </Page>
      )}
    </Loaded>
  );
}
