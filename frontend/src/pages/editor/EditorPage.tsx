import { useQuery } from "@tanstack/react-query";
import { Bug, Redo2, Save, Undo2, Upload } from "lucide-react";
import { Link } from "wouter";
import { useCaller } from "../../api/caller";
import type { Pipeline } from "../../api/client";
import { Conflict } from "../../code/Conflict";
import { taskTypes, type Shape } from "../../form/schema";
import { useSchema } from "../../form/useSchema";
import { t, type Text } from "../../i18n";
import { Act, Opens } from "../../ui/buttons";
import { Diagnostics, Empty, Failure, Loaded, Notice } from "../../ui/feedback";
import { Page } from "../../ui/layout";
import { go, pipelineLink } from "../../ui/links";
import { DiscardDraft, DraftBy } from "../pipelines/Draft";
import { Debug } from "./Debug";
import { Behind, OtherTabs } from "./notices";
import { Publish } from "./Publish";
import { saveDraft } from "./save";
import { read, type Named, type Stored } from "./stored";
import { useReview } from "./useReview";
import { useWork } from "./useWork";
import { Workbench } from "./Workbench";

function Editor({ named, root, onServer }: { named: Named; root: Shape; onServer: Stored }) {
  const work = useWork(`work/${useCaller().user}/${named.project}/${named.name}`, onServer);
  const { source, base, conflict } = work;
  const { pipeline, file } = onServer;
  const { diagnostics, error, loaded } = useReview(named, work, taskTypes(root));
  const save = (text?: string, version?: number) => work.saving(() => saveDraft(named, work, text, version));
  const saveChanges = async () => {
    const now = await save();
    if (!now?.draft) throw new Error(t("No differences."));
  };
  // A link to one of these dialogs opens it only on a text that the server has.
  const saved = !work.unsaved && !conflict ? pipeline : undefined;
  const debug = (label: Text, only: string[]) => (
    <Opens label={label} of={only.length > 1 ? String(only.length) : undefined} icon={Bug} prepare={() => save()}>
      {(close) => saved && <Debug pipeline={saved} source={source} only={only} close={close} />}
    </Opens>
  );
  const discarded = async () => {
    work.restart(await read(named));
    if (!pipeline?.version) go("/pipelines");
  };
  const discardChanges = () => {
    work.set(base.source);
    work.discardScripts();
  };
  return (
    <Page
      fill
      title={named.name}
      above={
        <Link href={pipeline ? pipelineLink(named.project, named.name) : "/pipelines"}>
          {named.project}
          {pipeline && ` / ${named.name}`}
        </Link>
      }
      beside={
        <>
          {work.unsaved && <span className="badge warn">{t("Unsaved")}</span>}
          {pipeline?.draft ? (
            <DraftBy pipeline={pipeline} />
          ) : (
            saved && <span className="tag">{t("As published")}</span>
          )}
        </>
      }
      actions={
        <>
          <button aria-label={t("Undo")} title={t("Undo")} disabled={!work.undo} onClick={work.undo}>
            <Undo2 />
          </button>
          <button aria-label={t("Redo")} title={t("Redo")} disabled={!work.redo} onClick={work.redo}>
            <Redo2 />
          </button>
          {work.unsaved && <button onClick={discardChanges}>{t("Discard changes")}</button>}
          {saved?.draft && <DiscardDraft pipeline={saved} done={discarded} />}
          {debug("Debug", [])}
          <Act label="Save draft" icon={Save} act={() => save()} />
          <Opens label="Publish" icon={Upload} kind="primary" prepare={saveChanges}>
            {(close) => saved?.draft && <Publish {...named} revision={base.revision} source={source} close={close} />}
          </Opens>
        </>
      }
    >
      {conflict ? (
        <Conflict
          base={base.source}
          mine={source}
          theirs={onServer.source}
          choose={(text) => work.restart(onServer, text)}
        />
      ) : (
        pipeline &&
        isBehind(pipeline) && (
          <Behind
            pipeline={pipeline}
            source={source}
            save={(text) => {
              work.set(text);
              return save(text, pipeline.version);
            }}
          />
        )
      )}
      {work.joined && !conflict && (
        <Notice tone="busy">{t("Someone else's change has been merged into yours.")}</Notice>
      )}
      <OtherTabs work={work} />
      <Workbench
        {...{ named, file, root, work, loaded, debug, diagnostics }}
        problems={
          <>
            <Failure error={error} />
            <Diagnostics list={diagnostics} />
            {diagnostics?.length === 0 && <small>{t("No problems in {0}.", file ?? "")}</small>}
          </>
        }
      />
    </Page>
  );
}

const isBehind = (p: Pipeline) => p.draft && (p.draft_base ?? 0) < p.version;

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
