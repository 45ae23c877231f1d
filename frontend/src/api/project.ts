import { api, useApi } from "./client";

export const onProject = (project: string) => ({ params: { path: { project } } });
export const onNamed = (project: string, name: string) => ({ params: { path: { project, name } } });

export const useObjects = (project: string) => useApi("get", "/projects/{project}/objects", onProject(project));

export const useFile = (project: string, path: string) =>
  useApi("get", "/projects/{project}/file", { params: { path: { project }, query: { path } } }, { gcTime: 0 });

/** changeFile applies what a function makes of a file's present text. The server refuses it if the project changes meanwhile. */
export async function changeFile(
  project: string,
  path: string,
  change: (source: string) => string,
  executable?: boolean,
) {
  const params = { path: { project }, query: { path } };
  const { data: file } = await api.GET("/projects/{project}/file", { params });
  const { data } = await api.PUT("/projects/{project}/file", {
    params: { ...params, header: { "If-Match": `"${file?.revision}"` } },
    body: { source: change(file?.source ?? ""), executable },
  });
  return data;
}
