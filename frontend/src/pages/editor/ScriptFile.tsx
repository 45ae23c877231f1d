import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import type { Schema } from "../../api/client";
import { CodeEditor, languageOf, type Vocabulary } from "../../code/CodeEditor";
import { Conflict } from "../../code/Conflict";
import { plain } from "../../code/lineEnds";
import { mergeCleanly } from "../../code/merge";
import { Loaded } from "../../ui/feedback";
import { readScript, type Named } from "./stored";
import type { Working } from "./useWork";

interface Props {
  named: Named;
  path: string;
  work: Working;
  vocabulary: Vocabulary;
  diagnostics?: Schema["Diagnostic"][];
}

/** ScriptFile edits a task's script that has a file of its own. What is typed is saved and published with the draft. */
export function ScriptFile({ named, path, work, vocabulary, diagnostics }: Props) {
  const file = useQuery({
    queryKey: ["source", named.project, named.name, path],
    queryFn: async () => plain(await readScript(named, path)),
    refetchInterval: 4000,
    gcTime: 0,
  });
  const own = useMemo(() => diagnostics?.filter((d) => d.file === path) ?? [], [diagnostics, path]);
  return (
    <Loaded query={file}>
      {(stored) => {
        const { base, source } = work.scripts[path] ?? { base: stored, source: stored };
        const merged = mergeCleanly(base, source, stored);
        return (
          <div className="stack file">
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
