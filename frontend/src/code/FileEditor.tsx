import { useEffect, useMemo, useState } from "react";
import { useCaller } from "../api/caller";
import { useAction, useApi } from "../api/client";
import { changeFile, useFile } from "../api/project";
import { t } from "../i18n";
import { Breaks } from "../pages/lineage/Explanation";
import { Diagnostics, Failure, Loaded, Notice } from "../ui/feedback";
import { Check } from "../ui/forms";
import { useSettled } from "../ui/useSettled";
import { useStored } from "../ui/useStored";
import { CodeEditor, languageOf } from "./CodeEditor";
import { Conflict } from "./Conflict";
import { plain, savedLike } from "./lineEnds";
import { mergeCleanly } from "./merge";

interface Work {
  base: string;
  source: string;
}

/** FileEditor edits one of a project's files, other than a pipeline's. */
export function FileEditor({ project, path }: { project: string; path: string }) {
  const { may, user } = useCaller();
  const file = useFile(project, path);
  const saved = file.data?.source ?? "";
  const stored = plain(saved);
  const [work, setWork] = useStored<Work | null>(`file/${user}/${project}/${path}`, () => null);
  // The text may hold a password, so it ends with the tab.
  useEffect(() => {
    const warn = (e: Event) => work && e.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [work]);
  const keep = (next: Work | null) => setWork(next && next.source !== next.base ? next : null);
  const merged = work && file.data ? mergeCleanly(work.base, work.source, stored) : stored;
  const text = merged ?? work?.source ?? stored;
  const [ticked, tick] = useState<boolean>();
  // A new file that names its interpreter is meant to be run.
  const executable = ticked ?? file.data?.executable ?? text.startsWith("#!");
  // A shell cannot read a script that has CRLF or a byte-order mark.
  const [toPlain, setToPlain] = useState(false);
  const toSave = (before: string, next: string) => (toPlain ? next : savedLike(before, next));
  const changed = !!work || (toPlain && saved !== stored) || (file.data?.executable ?? executable) !== executable;
  const apply = useAction(async () => {
    const onto = (present: string) => {
      const next = work ? mergeCleanly(work.base, work.source, plain(present)) : plain(present);
      if (next === undefined) throw new Error(t("Someone else has changed this meanwhile."));
      return toSave(present, next);
    };
    const applied = await changeFile(project, path, onto, executable);
    await file.refetch();
    keep(null);
    return applied;
  });
  const edits = may("editor", project);
  const edit = (next: Work) => {
    keep(next);
    if (!apply.isPending) apply.reset();
  };
  const settled = useSettled(work ? toSave(saved, text) : undefined);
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
  const conflict = merged === undefined ? work : null;
  const isProgram = !["yaml", "sql"].includes(languageOf(path) ?? "");
  return (
    <Loaded query={file}>
      {() => (
        <div className="stack">
          {conflict && !apply.isPending ? (
            <Conflict
              base={conflict.base}
              mine={conflict.source}
              theirs={stored}
              choose={(source) => edit({ base: stored, source })}
            />
          ) : (
            changed && <Failure error={apply.error} />
          )}
          {apply.data && !changed && (
            <>
              <Notice tone="good">{t("Saved.")}</Notice>
              <Diagnostics list={apply.data.warnings} />
              <Breaks breaks={apply.data.breaks} />
            </>
          )}
          <CodeEditor
            label={path}
            language={languageOf(path)}
            value={text}
            diagnostics={inFile}
            onChange={edits ? (source) => edit({ base: conflict?.base ?? stored, source }) : undefined}
          />
          {!apply.error && <Diagnostics list={problems} />}
          {edits && (
            <div className="row end">
              <small className="grow">{t("Applying publishes a version of each pipeline that it changes.")}</small>
              {isProgram && saved !== stored && (
                <Check label={t("Save with LF")} checked={toPlain} onChange={(e) => setToPlain(e.target.checked)} />
              )}
              {isProgram && (
                <Check label={t("Executable")} checked={executable} onChange={(e) => tick(e.target.checked)} />
              )}
              {work && <button onClick={() => keep(null)}>{t("Discard changes")}</button>}
              <button className="primary" disabled={!changed || apply.isPending} onClick={() => apply.mutate()}>
                {t("Apply")}
              </button>
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}
