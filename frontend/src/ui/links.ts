import { useSearchParams } from "wouter";
import { navigate } from "wouter/use-browser-location";
import type { Schema } from "../api/client";

const part = encodeURIComponent;

export const pipelineLink = (project: string, name: string) => `/pipelines/${part(project)}/${part(name)}`;
export const runLink = (id: string, task?: string) => `/runs/${part(id)}${task ? `?task=${part(task)}` : ""}`;
/** address names a dataset as the API does: file:report.txt, or postgres://db:5432/dw.public.orders. */
export const address = ({ namespace, name }: Schema["Dataset"]) =>
  namespace && !namespace.includes(":") ? `${namespace}:${name}` : `${namespace}/${name.replace(/^\//, "")}`;
export const datasetLink = (d: Schema["Dataset"]) => `/lineage?dataset=${part(address(d))}`;
/** cellLink leads to a table's state for a date, with that date in view. */
export const cellLink = (d: Schema["Dataset"], date: string) =>
  `/data?${new URLSearchParams({ search: d.name, dataset: address(d), date, around: date })}`;

type Changes = Record<string, string | string[] | undefined>;

function hereWith(changes: Changes) {
  const query = new URLSearchParams(location.search);
  for (const [key, values] of Object.entries(changes)) {
    query.delete(key);
    for (const value of [values].flat()) if (value) query.append(key, value);
  }
  return location.pathname + (query.size > 0 ? `?${query}` : "");
}

/** amend changes the present address, and adds nothing to the browser's history. */
export const amend = (changes: Changes) => navigate(hereWith(changes), { replace: true });

/** go leaves for another address. Going back does not open again the dialog that led there. */
export function go(href: string) {
  amend({ dialog: undefined });
  navigate(href);
}

/** useView keeps what a page shows in its address, so that every view has a link. A change returns a list to its first page. */
export function useView() {
  const [params] = useSearchParams();
  const change = (changes: Changes, replace = true) =>
    replace ? amend({ page: undefined, ...changes }) : go(hereWith({ page: undefined, dialog: undefined, ...changes }));
  const view: Partial<Record<string, string>> = Object.fromEntries(params);
  return [view, change] as const;
}
