import { useSearchParams } from "wouter";
import type { Schema } from "../api/client";

const part = encodeURIComponent;

export const pipelineLink = (project: string, name: string) => `/pipelines/${part(project)}/${part(name)}`;
export const runLink = (id: string, task?: string) => `/runs/${part(id)}${task ? `?task=${part(task)}` : ""}`;
export const address = (d: Schema["Dataset"]) => `${d.namespace}/${d.name}`;
export const datasetLink = (d: Schema["Dataset"]) => `/lineage?dataset=${part(address(d))}`;

/** useView keeps what a page shows in its address, so that every view has a link. */
export function useView() {
  const [params, setParams] = useSearchParams();
  const change = (changes: Record<string, string | undefined>, replace = true) => {
    const next = new URLSearchParams(location.search);
    for (const [key, value] of Object.entries(changes)) {
      if (value) next.set(key, value);
      else next.delete(key);
    }
    setParams(next, { replace });
  };
  const view: Partial<Record<string, string>> = Object.fromEntries(params);
  return [view, change] as const;
}
