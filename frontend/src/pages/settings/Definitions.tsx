import { useCaller } from "../../api/caller";
import { api, useAction, useApi } from "../../api/client";
import { t } from "../../i18n";
import { Diagnostics, Failure, Loaded, Notice } from "../../ui/feedback";
import { Card } from "../../ui/layout";
import { useState } from "react";
import type { InProject } from "./project";

export function Definitions({ project }: InProject) {
  const edits = useCaller().may("editor", project);
  const file = useApi("get", "/projects/{project}/file", { params: { path: { project } } });
  // Work is not kept in the browser, since it may hold a password.
  const [work, setWork] = useState<{ source: string; revision?: number }>();
  const apply = useAction(async () => {
    const { data } = await api.PUT("/projects/{project}/file", {
      params: { path: { project }, header: { "If-Match": `"${work?.revision}"` } },
      body: { source: work?.source ?? "" },
    });
    await file.refetch();
    setWork(undefined);
    return data;
  });
  return (
    <Card
      title="project.yaml"
      actions={
        work && (
          <>
            <button
              onClick={() => {
                setWork(undefined);
                apply.reset();
              }}
            >
              {t("Discard changes")}
            </button>
            <button className="primary" disabled={apply.isPending} onClick={() => apply.mutate()}>
              {t("Apply")}
            </button>
          </>
        )
      }
    >
      <Loaded query={file}>
        {(stored) => (
          <div className="stack">
            <p className="muted">
              {t(
                "Connections, pools, environments, calendars, schedules, business dates and alert groups are defined here.",
              )}
            </p>
            <Failure error={apply.error} />
            {apply.data && !work && (
              <>
                <Notice tone="good">{t("Saved.")}</Notice>
                <Diagnostics list={apply.data.warnings} />
              </>
            )}
            <textarea
              aria-label="project.yaml"
              rows={26}
              spellCheck={false}
              readOnly={!edits}
              value={(work ?? stored).source}
              onChange={(e) => setWork({ ...(work ?? stored), source: e.target.value })}
            />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
