import { Download, Undo2 } from "lucide-react";
import { useCaller } from "../../api/caller";
import { api, atRevision, onPipeline, useApi, type Pipeline } from "../../api/client";
import { t } from "../../i18n";
import { Loaded } from "../../ui/feedback";
import { Ask } from "../../ui/buttons";
import { Card, Diff, When } from "../../ui/layout";
import { useView } from "../../ui/links";
import { List, usePaging } from "../../ui/Table";

export function Changes({
  pipeline,
  ...query
}: {
  pipeline: { project: string; name: string };
  from?: number;
  to?: number;
  draft?: boolean;
}) {
  const diff = useApi(
    "get",
    "/projects/{project}/pipelines/{name}/diff",
    { params: { ...onPipeline(pipeline), query } },
    { gcTime: 0 },
  );
  return <Loaded query={diff}>{({ text }) => <Diff text={text} />}</Loaded>;
}

export function Versions({ pipeline: p }: { pipeline: Pipeline }) {
  const [view, change] = useView();
  const { may } = useCaller();
  const paging = usePaging();
  const number = Number(view.version) || p.version;
  const from = Number(view.from) || Math.max(number - 1, 1);
  const versions = useApi("get", "/projects/{project}/pipelines/{name}/versions", {
    params: { ...onPipeline(p), query: { cursor: paging.cursor, limit: 10 } },
  });
  const version = useApi("get", "/projects/{project}/pipelines/{name}/versions/{number}", {
    params: { path: { project: p.project, name: p.name, number } },
  });
  return (
    <>
      <Card>
        <List
          query={versions}
          paging={paging}
          empty="None"
          rowKey={(v) => String(v.number)}
          columns={[
            [
              "Version",
              (v) => (
                <button
                  aria-pressed={v.number === number}
                  onClick={() => change({ version: String(v.number), page: paging.trail })}
                >
                  v{v.number}
                </button>
              ),
            ],
            ["Description", (v) => v.message],
            ["Author", (v) => v.author],
            ["Published", (v) => <When at={v.created_at} />],
            [
              null,
              (v) => (
                <>
                  {v.number !== p.version && may("editor", p.project) && (
                    <Ask
                      wide
                      label="Roll back"
                      of={String(v.number)}
                      icon={Undo2}
                      title={t("Roll back to version {0}", v.number)}
                      act={() =>
                        api.POST("/projects/{project}/pipelines/{name}/rollback", {
                          params: atRevision(p),
                          body: { version: v.number },
                        })
                      }
                    >
                      <Changes pipeline={p} from={p.version} to={v.number} />
                    </Ask>
                  )}
                  <a
                    className="button"
                    download={`${p.name}-v${v.number}.zip`}
                    href={`/api/v1/projects/${p.project}/pipelines/${p.name}/export?version=${v.number}`}
                  >
                    <Download />
                    {t("Export")}
                  </a>
                </>
              ),
            ],
          ]}
        />
      </Card>
      <div className="halves">
        <Card title={t("Version {0}", number)}>
          <Loaded query={version}>{(v) => <pre>{v.source}</pre>}</Loaded>
        </Card>
        {p.version > 1 && (
          <Card
            title={t("Changes from version {0}", from)}
            actions={
              <select
                aria-label={t("Compare with")}
                value={from}
                onChange={(e) => change({ from: e.target.value, page: paging.trail })}
              >
                {Array.from({ length: p.version }, (_, i) => p.version - i).map((n) => (
                  <option key={n} value={n}>
                    v{n}
                  </option>
                ))}
              </select>
            }
          >
            <Changes pipeline={p} from={from} to={number} />
          </Card>
        )}
      </div>
    </>
  );
}
