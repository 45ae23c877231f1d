import { useQuery } from "@tanstack/react-query";
import { Bug, Redo2, Save, Undo2, Upload } from "lucide-react";
import { useMemo } from "react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import { api, atRevision, onPipeline, queries, Refusal, useApi, type Pipeline } from "../../api/client";
import { Conflict } from "../../code/Conflict";
import type { Shape } from "../../form/schema";
import { useSchema } from "../../form/useSchema";
import { t, type Text } from "../../i18n";
import { Diagnostics, Empty, Failure, Loaded } from "../../ui/feedback";
import { Act, Opens } from "../../ui/buttons";
import { Page } from "../../ui/layout";
import { pipelineLink } from "../../ui/links";
import { useSettled } from "../../ui/useSettled";
import { RunForm } from "../launch/StartRun";
import { Publish } from "./Publish";
import { useWork, type Base } from "./useWork";
import { Workbench } from "./Workbench";

interface Named {
  project: string;
  name: string;
}

type Stored = Base & { file?: string; pipeline?: Pipeline };

/** read gives the draft if there is one, else the newest version, else the text of a new pipeline. */
async function read(named: Named): Promise<Stored> {
  try {
    const { data: p } = await api.GET("/projects/{project}/pipelines/{name}", { params: onPipeline(named) });
    const { data } = p?.draft
      ? await api.GET("/projects/{project}/pipelines/{name}/draft", { params: onPipeline(named) })
      : await api.GET("/projects/{project}/pipelines/{name}/versions/{number}", {
          params: { path: { ...named, number: 0 } },
        });
    // The code editor reports every line end as LF.
    return {
      source: (data?.source ?? "").replaceAll("\r\n", "\n"),
      revision: p?.revision ?? 0,
      file: p?.file,
      pipeline: p,
    };
  } catch (error) {
    if (error instanceof Refusal && error.status === 404)
      return { source: "tasks: []\n", revision: 0, file: `${named.name}.pipeline.yaml` };
    throw error;
  }
}

function Editor({ named, root, onServer }: { named: Named; root: Shape; onServer: Stored }) {
  const work = useWork(`work/${useCaller().user}/${named.project}/${named.name}`, onServer);
  const { source, base } = work;
  const settled = useSettled(source);
  const review = useApi(
    "post",
    "/projects/{project}/pipelines/{name}/preview",
    { params: onPipeline(named), body: { source: settled } },
    { placeholderData: (before) => before, gcTime: 0 },
  );
  // A revision also moves for what leaves the text alone, such as going online.
  const newer = onServer.revision > base.revision;
  const conflict = newer && onServer.source !== base.source && onServer.source !== source;
  const revision = newer && !conflict ? onServer.revision : base.revision;
  const save = async () => {
    const { data } = await api.PUT("/projects/{project}/pipelines/{name}/draft", {
      params: atRevision({ ...named, revision }),
      body: { source },
    });
    if (data) work.rebase({ source, revision: data.revision });
    await queries.refetchQueries({ queryKey: ["source"] });
    return data;
  };
  const saveChanges = async () => {
    if (!(await save())?.draft) throw new Error(t("No differences."));
  };
  // A link to one of these dialogs opens it only on a text that the server has.
  const saved = !work.unsaved && !conflict ? onServer.pipeline : undefined;
  const debug = (label: Text, only: string[]) => (
    <Opens label={label} of={only.length > 1 ? String(only.length) : undefined} icon={Bug} prepare={save}>
      {(close) => saved && <RunForm pipeline={saved} debug={only} close={close} />}
    </Opens>
  );
  const diagnostics = review.data?.diagnostics;
  const { file } = onServer;
  const inFile = useMemo(() => diagnostics?.filter((d) => d.file === file) ?? [], [diagnostics, file]);
  return (
    <Page
      fill
      title={named.name}
      above={
        <Link href={base.revision ? pipelineLink(named.project, named.name) : "/pipelines"}>
          {named.project}
          {base.revision > 0 && ` / ${named.name}`}
        </Link>
      }
      beside={
        work.unsaved ? (
          <span className="badge warn">{t("Unsaved")}</span>
        ) : (
          base.revision > 0 && <span className="tag">{t(onServer.pipeline?.draft ? "Draft" : "As published")}</span>
        )
      }
      actions={
        <>
          <button aria-label={t("Undo")} title={t("Undo")} disabled={!work.undo} onClick={work.undo}>
            <Undo2 />
          </button>
          <button aria-label={t("Redo")} title={t("Redo")} disabled={!work.redo} onClick={work.redo}>
            <Redo2 />
          </button>
          {work.unsaved && <button onClick={() => work.set(base.source)}>{t("Discard changes")}</button>}
          {debug("Debug", [])}
          <Act label="Save draft" icon={Save} act={save} />
          <Opens label="Publish" icon={Upload} kind="primary" prepare={saveChanges}>
            {(close) => saved?.draft && <Publish {...named} revision={revision} source={source} close={close} />}
          </Opens>
        </>
      }
    >
      {conflict && (
        <Conflict
          theirs={onServer.source}
          mine={source}
          choose={(text) => {
            work.rebase(onServer);
            work.set(text);
          }}
        />
      )}
      <Workbench
        root={root}
        project={named.project}
        work={work}
        diagnostics={inFile}
        debug={debug}
        problems={
          <>
            <Failure error={review.error} />
            <Diagnostics list={diagnostics} />
            {review.data && !diagnostics?.length && <small>{t("No problems.")}</small>}
          </>
        }
      />
    </Page>
  );
}

export default function EditorPage({ project, name }: Named) {
  const named = { project, name };
  const schema = useSchema("pipeline");
  const onServer = useQuery({
    queryKey: ["source", project, name],
    queryFn: () => read(named),
    refetchInterval: 4000,
    gcTime: 0,
  });
  if (!useCaller().may("editor", project)) return <Empty>{t("Editing takes the role of editor.")}</Empty>;
  return (
    <Loaded query={schema}>
      {(root) => <Loaded query={onServer}>{(base) => <Editor named={named} root={root} onServer={base} />}</Loaded>}
    </Loaded>
  );
}
