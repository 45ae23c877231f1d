import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, onPipeline } from "../../api/client";
import { parse } from "../../form/source";
import { useSettled } from "../../ui/useSettled";
import { loadedFrom, type Loaded } from "./loaded";
import type { Named } from "./stored";
import { tasksOf } from "./tasks";

/** useReview has the server check a text once the typing stops. While it has errors, what last loaded stays. */
export function useReview(named: Named, typed: string, types: string[]) {
  const source = useSettled(typed);
  const { data, error } = useQuery({
    queryKey: ["review", named.project, named.name, source],
    placeholderData: (before) => before,
    gcTime: 0,
    queryFn: async () => {
      const { data } = await api.POST("/projects/{project}/pipelines/{name}/preview", {
        params: onPipeline(named),
        body: { source },
      });
      const loaded = data?.outline && loadedFrom(data.outline, tasksOf(parse(source), types));
      return { diagnostics: data?.diagnostics ?? [], loaded };
    },
  });
  const [loaded, setLoaded] = useState<Loaded>();
  if (data?.loaded && data.loaded !== loaded) setLoaded(data.loaded);
  return { diagnostics: data?.diagnostics, error, loaded };
}
