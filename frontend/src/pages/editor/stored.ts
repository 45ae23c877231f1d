import { api, onPipeline, Refusal, type Pipeline } from "../../api/client";
import { plain } from "../../code/lineEnds";
import type { Base } from "./useWork";

export interface Named {
  project: string;
  name: string;
}

/** The source of a stored pipeline is plain, and saved is that with the file's own line ends. */
export type Stored = Base & { saved: string; file?: string; pipeline?: Pipeline };

const getVersion = ({ project, name }: Named, number: number) =>
  api.GET("/projects/{project}/pipelines/{name}/versions/{number}", { params: { path: { project, name, number } } });

export const readVersion = async (named: Named, number: number) =>
  plain((await getVersion(named, number)).data?.source ?? "");

/** read gives the draft if there is one, else the newest version, else the text of a new pipeline. */
export async function read(named: Named): Promise<Stored> {
  const params = onPipeline(named);
  const { data: pipeline } = await api
    .GET("/projects/{project}/pipelines/{name}", { params })
    .catch((error: unknown) => {
      if (error instanceof Refusal && error.status === 404) return { data: undefined };
      throw error;
    });
  if (!pipeline) return { source: "tasks: []\n", saved: "", revision: 0, file: `${named.name}.pipeline.yaml` };
  const { data } = pipeline.draft
    ? await api.GET("/projects/{project}/pipelines/{name}/draft", { params })
    : await getVersion(named, pipeline.version);
  const saved = data?.source ?? "";
  return { source: plain(saved), saved, revision: pipeline.revision, file: pipeline.file, pipeline };
}

/** readScript gives a file as the pipeline's draft has it, with its own line ends. */
export async function readScript(named: Named, path: string) {
  const params = { ...onPipeline(named), query: { path } };
  const { data } = await api.GET("/projects/{project}/pipelines/{name}/draft/file", { params });
  return { ...data, saved: data?.source ?? "" };
}
