import { notifyManager } from "@tanstack/react-query";
import { WifiOff } from "lucide-react";
import { useSyncExternalStore } from "react";
import { isOutage, queries } from "../api/client";
import { t } from "../i18n";

const cache = queries.getQueryCache();
const subscribe = (changed: () => void) => cache.subscribe(notifyManager.batchCalls(changed));
const isLost = () => cache.findAll({ type: "active" }).some((query) => isOutage(query.state.fetchFailureReason));

/** Connection says so for as long as any query on screen cannot reach the server. */
export function Connection() {
  return (
    useSyncExternalStore(subscribe, isLost) && (
      <div className="connection" role="alert">
        <WifiOff />
        {t("The connection is lost. Trying again…")}
      </div>
    )
  );
}
