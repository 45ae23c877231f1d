import { QueryClient, useMutation } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import createHooks from "openapi-react-query";
import type { components, paths } from "./schema";

export type Schema = components["schemas"];
export type Run = Schema["Run"];
export type Task = Schema["Task"];
export type Pipeline = Schema["Pipeline"];

/** Refusal is an answer of the server's that is not a success. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly problem?: Schema["Problem"],
  ) {
    super(problem?.detail ?? `HTTP ${status}`);
  }
}

/** isOutage tells a server that cannot be reached from one that says no. */
export const isOutage = (error: unknown) =>
  error instanceof TypeError || (error instanceof Refusal && error.status > 501);

export const queries = new QueryClient({
  defaultOptions: {
    // The browser's idea of being offline says nothing about a server on the same machine.
    queries: { networkMode: "always", retry: (_, error) => isOutage(error), retryDelay: 2000 },
    mutations: { networkMode: "always" },
  },
});

/** These answers hold a pipeline's own values, whose digits JavaScript's numbers may not be able to keep. */
const holdsValues = /\/tasks\/\{task\}\/(outputs|items|rendered)$/;

/** exactly turns a number into its text if reading it would change that, as it would a 64-bit id. */
const exactly = (_: string, value: unknown, { source }: { source?: string } = {}) =>
  typeof value === "number" && source && source !== String(value) ? source : value;

export const parseExactly = (json: string): unknown => JSON.parse(json, exactly);

/** api calls the server, and throws a Refusal for any answer but success. */
export const api = createClient<paths>({
  baseUrl: "/api/v1",
  querySerializer: { array: { style: "form", explode: false } },
});
api.use({
  async onResponse({ response, schemaPath }) {
    if (response.ok)
      return holdsValues.test(schemaPath) ? Response.json(parseExactly(await response.text())) : undefined;
    if (response.status === 401 && schemaPath !== "/me") void queries.invalidateQueries({ queryKey: ["get", "/me"] });
    const described = response.headers.get("Content-Type")?.includes("json");
    throw new Refusal(response.status, described ? ((await response.json()) as Schema["Problem"]) : undefined);
  },
});

export const { useQuery: useApi, queryOptions } = createHooks(api);

/** live keeps a list up to date while its page is in view. */
export const live = { refetchInterval: 3000 };

/** useAction wraps a change. Once the change has been answered, all that is on screen is read again. */
export function useAction<Result, Input = void>(act: (input: Input) => Promise<Result>) {
  return useMutation({ mutationFn: act, onSettled: () => void queries.invalidateQueries() });
}

/** briefly addresses a run without its tasks' outputs, which may be large. */
export const briefly = (id: string) => ({ path: { id }, query: { brief: true } });

/** onPipeline addresses a pipeline; atRevision also refuses to act if someone has changed it since. */
export const onPipeline = ({ project, name }: { project: string; name: string }) => ({ path: { project, name } });
export const atRevision = (p: { project: string; name: string; revision: number }) => ({
  ...onPipeline(p),
  header: { "If-Match": `"${p.revision}"` },
});
