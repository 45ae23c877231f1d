import { api, onPipeline, Refusal, type Pipeline } from "../../api/client";
import type { Base } from "./useWork";

export interface Named {
  project: string;
  name: string;
}

export type Stored = Base & { file?: string; pipeline?: Pipeline };

/** The code editor reports every line end as LF. */
const textOf = ({ data }: { data?: { source?: string } }) => (data?.source ?? "").replaceAll(/\r\n?/g, "\n");

export const readVersion = async ({ project, name }: Named, number: number) =>
  textOf(
    await api.GET("/projects/{project}/pipelines/{name}/versions/{number}", {
      params: { path: { project, name, number } },
    }),
  );

/** read gives the draft if there is one, else the newest version, else the text of a new pipeline. */
export async function read(named: Named): Promise<Stored> {
  const params = onPipeline(named);
  const { data: pipeline } = await api
    .GET("/projects/{project}/pipelines/{name}", { params })
    .catch((error: unknown) => {
      if (error instanceof Refusal && error.status === 404) return { data: undefined };
      throw error;
    });
  if (!pipeline) return { source: "tasks: []\n", revision: 0, file: `${named.name}.pipeline.yaml` };
  const source = pipeline.draft
    ? textOf(await api.GET("/projects/{project}/pipelines/{name}/draft", { params }))
    : await readVersion(named, pipeline.version);
  return { source, revision: pipeline.revision, file: pipeline.file, pipeline };
}
