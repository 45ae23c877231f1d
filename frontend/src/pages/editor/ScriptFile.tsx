import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import type { Schema } from "../../api/client";
import { CodeEditor, languageOf, type Vocabulary } from "../../code/CodeEditor";
import { Conflict, Merge } from "../../code/Conflict";
import { plain } from "../../code/lineEnds";
import { merge, mergeCleanly, settle, type Merged } from "../../code/merge";
import { t } from "../../i18n";
import { Loaded, Notice } from "../../ui/feedback";
import { readScript, type Named } from "./stored";
import type { Working } from "./useWork";

interface Props {
  named: Named;
  path: string;
  work: Working;
  vocabulary: Vocabulary;
  diagnostics?: Schema["Diagnostic"][];
}

/** Newer offers to merge into a draft's file what was published after that was saved. */
function Newer({ merged, choose }: { merged: Merged; choose: (text: string) => void }) {
  return (
    <Notice>
      <div className="row">
        {t("This file has been published anew since the draft changed it.")}
        <Merge label="Merge it into the script" merged={merged} choose={choose}>
          <pre className="code">{settle(merged, () => [])}</pre>
        </Merge>
      </div>
    </Notice>
  );
}

/** ScriptFile edits a task's script that has a file of its own. What is typed is saved and published with the draft. */
export function ScriptFile({ named, path, work, vocabulary, diagnostics }: Props) {
  const file = useQuery({
    queryKey: ["source", named.project, named.name, path],
    queryFn: () => readScript(named, path),
    refetchInterval: 4000,
    gcTime: 0,
  });
  const own = useMemo(() => diagnostics?.filter((d) => d.file === path) ?? [], [diagnostics, path]);
  return (
    <Loaded query={file}>
      {({ saved, outdated, newer }) => {
        const stored = plain(saved);
        const { base, source } = work.scripts[path] ?? { base: stored, source: stored };
        const merged = mergeCleanly(base, source, stored);
        return (
          <div className="stack file">
            {!!outdated && (
              <Notice>
                {t("Version {0} runs an older text of this file. Debug and Publish take this one.", outdated)}
              </Notice>
            )}
            {newer && merged !== undefined && work.scripts[path]?.merged !== newer.digest && (
              <Newer
                merged={merge(plain(newer.base), merged, plain(newer.source))}
                choose={(text) => work.setScript(path, { base: stored, source: text, merged: newer.digest })}
              />
            )}
            {merged === undefined && (
              <Conflict
                base={base}
                mine={source}
                theirs={stored}
                choose={(text) => work.setScript(path, { base: stored, source: text })}
              />
            )}
            <CodeEditor
              fill
              label={path}
              language={languageOf(path)}
              value={merged ?? source}
              vocabulary={vocabulary}
              diagnostics={own}
              onChange={(text) => work.setScript(path, { base: merged === undefined ? base : stored, source: text })}
            />
          </div>
        );
      }}
    </Loaded>
  );
}
