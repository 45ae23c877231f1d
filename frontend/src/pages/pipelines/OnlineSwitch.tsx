import { useCaller } from "../../api/caller";
import { api, onPipeline, useAction, type Pipeline } from "../../api/client";
import { t } from "../../i18n";
import { Ask } from "../../ui/buttons";
import { Refused } from "../../ui/Dialog";
import { whilePending } from "../../ui/forms";

export function OnlineSwitch({ pipeline: p }: { pipeline: Pipeline }) {
  const flip = useAction(() =>
    api.POST(`/projects/{project}/pipelines/{name}/${p.online ? "offline" : "online"}`, { params: onPipeline(p) }),
  );
  const label = t(p.online ? "Online" : "Offline");
  if (!useCaller().may("operator", p.project) || p.version === 0) return <span className="tag">{label}</span>;
  return (
    <>
      <button
        className="plain switch"
        role="switch"
        aria-checked={p.online}
        {...whilePending(flip)}
        onClick={() => flip.mutate()}
      >
        {label}
      </button>
      <Refused action={flip} />
    </>
  );
}

/** ProjectOnline puts all of a project's pipelines online or offline at once. */
export function ProjectOnline({ project }: { project: string }) {
  const put = (state: "online" | "offline") => () =>
    api.POST(`/projects/{project}/${state}`, { params: { path: { project } } });
  return (
    <>
      <Ask label="All online" act={put("online")}>
        {t("Let every pipeline of {0} start by itself?", project)}
      </Ask>
      <Ask label="All offline" act={put("offline")}>
        {t("Keep every pipeline of {0} from starting by itself?", project)}
      </Ask>
    </>
  );
}
