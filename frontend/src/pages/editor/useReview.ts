import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, onPipeline, type Schema } from "../../api/client";
import { parse } from "../../form/source";
import { useSettled } from "../../ui/useSettled";
import { loadedFrom, type Loaded } from "./loaded";
import type { Named } from "./stored";
import { tasksOf } from "./tasks";
import type { Working } from "./useWork";

/** useReview has the server check a text once the typing stops. While it has errors, what last loaded stays. */
export function useReview(named: Named, work: Working, types: string[]) {
  const files = Object.fromEntries(Object.entries(work.scripts).map(([path, { source }]) => [path, source]));
  const typed = useSettled(JSON.stringify({ source: work.source, files }));
  const { data, error } = useQuery({
    queryKey: ["review", named.project, named.name, work.base.revision, typed],
    placeholderData: (before) => before,
    gcTime: 0,
    queryFn: async () => {
      const body = JSON.parse(typed) as Schema["Edit"];
      const { data } = await api.POST("/projects/{project}/pipelines/{name}/preview", {
        params: onPipeline(named),
        body,
      });
      const loaded = data?.outline && loadedFrom(data.outline, tasksOf(parse(body.source), types));
      return { diagnostics: data?.diagnostics ?? [], loaded };
    },
  });
  const [loaded, setLoaded] = useState<Loaded>();
  if (data?.loaded && data.loaded !== loaded) setLoaded(data.loaded);
  return { diagnostics: data?.diagnostics, error, loaded };
}
