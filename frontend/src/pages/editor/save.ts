import { api, atRevision, queries } from "../../api/client";
import { plain, savedLike } from "../../code/lineEnds";
import { mergeCleanly } from "../../code/merge";
import { t } from "../../i18n";
import { read, readScript, type Named } from "./stored";
import type { Scripts, Working } from "./useWork";

/** filesOf gives each typed script as it is to be stored, on top of what the server has now. */
async function filesOf(named: Named, scripts: Scripts) {
  const files: Record<string, string> = {};
  for (const [path, { base, source }] of Object.entries(scripts)) {
    const { saved } = await readScript(named, path);
    const merged = mergeCleanly(base, source, plain(saved));
    if (merged === undefined)
      throw new Error(
        t("Someone else has changed the same lines of {0}. Choose between them on its Script tab.", path),
      );
    files[path] = savedLike(saved, merged);
  }
  return files;
}

/** A shared script on screen may be newer than the pipeline's, which then has something to save though nothing was typed. */
const showsNewerScript = ({ project, name }: Named) =>
  queries
    .getQueriesData<{ outdated?: number }>({ queryKey: ["source", project, name] })
    .some(([, file]) => file?.outdated);

/** saveDraft takes in a colleague's change that has not been seen yet. Given a version, it says that the text has taken that in. */
export async function saveDraft(named: Named, work: Working, text = work.source, version?: number) {
  const latest = await read(named);
  const merged = latest.revision > 0 ? mergeCleanly(work.base.source, text, latest.source) : text;
  if (merged === undefined)
    throw new Error(t("Someone else has changed the same lines. Nothing is saved until you choose."));
  const files = await filesOf(named, work.scripts);
  // Saving what is there would only put this user's name on another's draft.
  const same =
    latest.pipeline &&
    !showsNewerScript(named) &&
    merged === latest.source &&
    !version &&
    Object.keys(files).length === 0;
  const { data = latest.pipeline } = same
    ? {}
    : await api.PUT("/projects/{project}/pipelines/{name}/draft", {
        params: atRevision({ ...named, revision: latest.revision }),
        body: {
          source: savedLike(latest.saved, merged),
          files,
          merged: Object.fromEntries(
            Object.entries(work.scripts).flatMap(([path, s]) => (s.merged ? [[path, s.merged]] : [])),
          ),
          base: version ?? (latest.pipeline?.draft ? undefined : latest.pipeline?.version),
        },
      });
  if (data) work.saved(text, { source: merged, revision: data.revision });
  await queries.refetchQueries({ queryKey: ["source"] });
  // Only now, or the old text would show until the new one had come.
  work.savedScripts(work.scripts);
  return data;
}
