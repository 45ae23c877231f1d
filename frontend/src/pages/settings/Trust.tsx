import { useCaller } from "../../api/caller";
import { api, useApi } from "../../api/client";
import { onProject } from "../../api/project";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Loaded, Notice } from "../../ui/feedback";
import { Card } from "../../ui/layout";
import type { InProject } from "./parts";

/** Trust shows whether a project may use what the server has for every project, and lets an administrator decide. */
export function Trust({ project }: InProject) {
  const { admin } = useCaller();
  const query = useApi("get", "/projects/{project}", onProject(project));
  const trusted = query.data?.trusted;
  const change = trusted ? (
    <Ask
      label="Withdraw trust"
      of={project}
      kind="danger"
      act={() => api.DELETE("/projects/{project}/trust", onProject(project))}
    >
      <p>{t("Its tasks will fail, unless they run in a worker group that is granted to it.")}</p>
    </Ask>
  ) : (
    <Ask label="Trust this project" of={project} act={() => api.PUT("/projects/{project}/trust", onProject(project))}>
      <p>
        {t(
          "Its editors will be able to run any code on those workers. On the built-in worker, they can make themselves administrators.",
        )}
      </p>
    </Ask>
  );
  return (
    <Card title={t("Trust")} actions={admin && query.data && change}>
      <Loaded query={query}>
        {() =>
          trusted ? (
            <Notice tone="good">
              {t(
                "This project is trusted. It may use the built-in worker, unshared worker groups and the server's secret variables.",
              )}
            </Notice>
          ) : (
            <Notice>
              {t(
                "This project is not trusted. It may not use the built-in worker, unshared worker groups or the server's secret variables until an administrator trusts it.",
              )}
            </Notice>
          )
        }
      </Loaded>
    </Card>
  );
}
