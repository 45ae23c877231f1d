// What the editor says of work other than the text at hand.
import { useQuery } from "@tanstack/react-query";
import type { Pipeline } from "../../api/client";
import { Merge } from "../../code/Conflict";
import { merge } from "../../code/merge";
import { t } from "../../i18n";
import { Act, Ask } from "../../ui/buttons";
import { Notice } from "../../ui/feedback";

import { Changes } from "../pipelines/Versions";
import { readVersion } from "./stored";
import type { Working } from "./useWork";

/** Behind offers to merge into a draft what was published after it was begun. */
export function Behind({
  pipeline: p,
  source,
  save,
}: {
  pipeline: Pipeline;
  source: string;
  save: (text: string) => Promise<unknown>;
}) {
  const { data: texts } = useQuery({
    queryKey: ["behind", p.project, p.name, p.draft_base, p.version],
    queryFn: () => Promise.all([p.draft_base ? readVersion(p, p.draft_base) : "", readVersion(p, p.version)]),
  });
  const merged = texts && merge(texts[0], source, texts[1]);
  return (
    <Notice>
      <div className="row">
        {t("Version {0} was published after this draft was begun.", p.version)}
        {merged && (
          <Merge label="Merge it into the draft" merged={merged} choose={save}>
            <Changes pipeline={p} from={p.draft_base} to={p.version} />
          </Merge>
        )}
        <Act label="Keep the draft as it is" act={() => save(source)} />
      </div>
    </Notice>
  );
}

/** OtherTabs offers the unsaved work of other tabs, which may have been closed. */
export function OtherTabs({ work }: { work: Working }) {
  return (
    !work.unsaved &&
    work.others.map(({ name, base, source, scripts = {}, take, forget }) => (
      <Notice key={name} tone="busy">
        <div className="row">
          {t("Another tab has left unsaved work.")}
          <Ask
            wide
            label="View"
            of={name.split("#")[1]}
            title={t("Unsaved")}
            verb="Continue with it here"
            act={async () => take()}
          >
            {source !== base.source && <pre className="code">{source}</pre>}
            {Object.entries(scripts).map(([path, script]) => (
              <section key={path}>
                <h3>{path}</h3>
                <pre className="code">{script.source}</pre>
              </section>
            ))}
          </Ask>
          <button onClick={forget}>{t("Discard it")}</button>
        </div>
      </Notice>
    ))
  );
}
