import { api, atRevision, type Pipeline } from "../../api/client";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { When } from "../../ui/layout";
import { Changes } from "./Versions";

export function DraftBy({ pipeline: p }: { pipeline: Pipeline }) {
  return (
    <span className="tag">
      {t("Draft by {0}", p.draft_by ?? "")} · <When at={p.draft_at} />
    </span>
  );
}

export function DiscardDraft({ pipeline: p, done }: { pipeline: Pipeline; done: () => unknown }) {
  const discard = async () => {
    await api.DELETE("/projects/{project}/pipelines/{name}/draft", { params: atRevision(p) });
    await done();
  };
  return (
    <Ask wide={p.version > 0} label="Discard draft" kind="danger" act={discard}>
      <p>
        {t("Discard the draft by {0}?", p.draft_by ?? "")} {t("This cannot be undone.")}
      </p>
      {p.version > 0 && <Changes pipeline={p} from={p.version} draft />}
    </Ask>
  );
}
