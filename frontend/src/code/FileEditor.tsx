import { useMemo } from "react";
import { useCaller } from "../api/caller";
import { useAction, useApi } from "../api/client";
import { changeFile, useFile } from "../api/project";
import { t } from "../i18n";
import { Breaks } from "../pages/lineage/Explanation";
import { Diagnostics, Failure, Loaded, Notice } from "../ui/feedback";
import { useSettled } from "../ui/useSettled";
import { useStored } from "../ui/useStored";
import { CodeEditor, languageOf } from "./CodeEditor";
import { Conflict } from "./Conflict";

interface Work {
  base: string;
  source: string;
}

/** FileEditor edits one of a project's files, other than a pipeline's. */
export function FileEditor({ project, path }: { project: string; path: string }) {
  const { may, user } = useCaller();
  const file = useFile(project, path);
  const [work, setWork] = useStored<Work | null>(`file/${user}/${project}/${path}`, () => null);
  const keep = (next: Work | null) => setWork(next && next.source !== next.base ? next : null);
  const apply = useAction(async ({ base, source }: Work) => {
    const applied = await changeFile(project, path, (present) => {
      if (present !== base) throw new Error(t("Someone else has changed this meanwhile."));
      return source;
    });
    await file.refetch();
    keep(null);
    return applied;
  });
  const edits = may("editor", project);
  const edit = (next: Work) => {
    keep(next);
    if (!apply.isPending) apply.reset();
  };
  const settled = useSettled(work?.source);
  const review = useApi(
    "post",
    "/projects/{project}/file/preview",
    { params: { path: { project }, query: { path } }, body: { source: settled ?? "" } },
    { enabled: settled !== undefined, placeholderData: (before) => before, gcTime: 0 },
  );
  const found = work ? review.data?.diagnostics : undefined;
  // A warning about another file is not this one's doing, but an error there may be.
  const problems = found?.filter((d) => d.file === path || d.severity === "error");
  const inFile = useMemo(() => found?.filter((d) => d.file === path) ?? [], [found, path]);
  return (
    <Loaded query={file}>
      {({ source: stored }) => (
        <div className="stack">
          {work && work.base !== stored && !apply.isPending ? (
            <Conflict theirs={stored} mine={work.source} choose={(source) => edit({ base: stored, source })} />
          ) : (
            work && <Failure error={apply.error} />
          )}
          {apply.data && !work && (
            <>
              <Notice tone="good">{t("Saved.")}</Notice>
              <Diagnostics list={apply.data.warnings} />
              <Breaks breaks={apply.data.breaks} />
            </>
          )}
          <CodeEditor
            label={path}
            language={languageOf(path)}
            value={work?.source ?? stored}
            diagnostics={inFile}
            onChange={edits ? (source) => edit({ base: work?.base ?? stored, source }) : undefined}
          />
          {!apply.error && <Diagnostics list={problems} />}
          {edits && (
            <div className="row end">
              <small className="grow">{t("Applying publishes a version of each pipeline that it changes.")}</small>
              {work && <button onClick={() => keep(null)}>{t("Discard changes")}</button>}
              <button
                className="primary"
                disabled={!work || apply.isPending}
                onClick={() => work && apply.mutate(work)}
              >
                {t("Apply")}
              </button>
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}
