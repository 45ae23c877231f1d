import { useCaller } from "../../api/caller";
import { api, onPipeline, useAction, type Pipeline } from "../../api/client";
import { t } from "../../i18n";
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
