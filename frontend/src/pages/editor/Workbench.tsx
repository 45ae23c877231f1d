import { Trash2, UnfoldHorizontal } from "lucide-react";
import { useMemo, useState, type ReactNode } from "react";
import { isMap } from "yaml";
import type { Schema } from "../../api/client";
import { useObjects } from "../../api/project";
import { CodeEditor } from "../../code/CodeEditor";
import { isNull } from "../../form/aliases";
import { languageAt, type Editing } from "../../form/editing";
import { taskShape, taskTypes, typesOf, type Shape } from "../../form/schema";
import { change, parse } from "../../form/source";
import { Typed } from "../../form/Typed";
import { useEdit } from "../../form/useEdit";
import { nodeAt, setText, textOf } from "../../form/yaml";
import { linkId } from "../../graph/Graph";
import { taskGraph } from "../../graph/tasks";
import { foldUses } from "../../graph/uses";
import { t, type Text } from "../../i18n";
import { Notice } from "../../ui/feedback";
import { Tabs } from "../../ui/layout";
import { useView } from "../../ui/links";
import { Canvas } from "./Canvas";
import { DebugResult } from "./DebugResult";
import { drawn, withLoaded, type Known, type Loaded } from "./loaded";
import { Palette } from "./Palette";
import { PipelineForm } from "./PipelineForm";
import { scriptOf, useVocabulary } from "./script";
import { ScriptFile } from "./ScriptFile";
import type { Named } from "./stored";
import { TaskForm } from "./TaskForm";
import { addTask, closesCycle, ownerOf, removeTasks, setNeeds, tasksOf } from "./tasks";
import type { Working } from "./useWork";

interface Props {
  named: Named;
  /** The pipeline's own file. */
  file?: string;
  root: Shape;
  work: Working;
  loaded?: Loaded;
  /** Gives a button that debugs these tasks. */
  debug: (label: Text, tasks: string[]) => ReactNode;
  diagnostics?: Schema["Diagnostic"][];
  problems: ReactNode;
}

/** entryFor gives the form of a task its place in the text. A task that sql_tasks makes gets an entry with its first change. */
function entryFor(task: Known, source: string, editing: Editing) {
  if (task.path) return { ...editing, task: { ...task, path: task.path } };
  const entry = { name: task.name };
  const doc = parse(change(source, (d) => addTask(d, entry)));
  // It has no merge key, or the next keystroke would be applied to a text without the entry.
  const edit: Editing["edit"] = (how) =>
    editing.edit((d) => {
      addTask(d, entry);
      how(d);
    });
  return { ...editing, doc, edit, task: { ...task, path: tasksOf(doc, []).at(-1)?.path ?? [] } };
}

/** Workbench is the palette, the canvas, the script, the forms and the text: views of one source. */
export function Workbench({ named: pipeline, file, root, work, loaded, debug, diagnostics, problems }: Props) {
  const { project } = pipeline;
  const { source, set } = work;
  const [view, show] = useView();
  const { panel = "form" } = view;
  const [refusal, setRefusal] = useState<string>();
  const objects = useObjects(project).data;
  const doc = useMemo(() => parse(source), [source]);
  const inFile = useMemo(() => diagnostics?.filter((d) => d.file === file) ?? [], [diagnostics, file]);
  const types = useMemo(() => taskTypes(root), [root]);
  const written = useMemo(() => tasksOf(doc, types), [doc, types]);
  const tasks = useMemo(() => withLoaded(written, loaded), [written, loaded]);
  const broken = doc.errors.length > 0 || !(isNull(doc.contents) || isMap(doc.contents));
  const template = Object.keys(objects?.templates ?? {})[0];
  const opened = view.open?.split(",") ?? [];
  const shown = foldUses(drawn(tasks, loaded), opened);
  const graph = taskGraph(shown);
  const wanted = view.task?.split(",") ?? [];
  const names = tasks.map((k) => k.name).filter((name) => wanted.includes(name));
  const named = (box = "") => tasks.find((k) => k.name === ownerOf(tasks, box));
  const task = names.length === 1 ? named(names[0]) : undefined;
  const link = graph.links.find((l) => linkId(l) === view.link);
  const select = (boxes: string[]) =>
    show({ task: [...new Set(boxes.map((box) => ownerOf(tasks, box)))].join(), link: undefined });

  const write = useEdit(source, set);
  const edit: Editing["edit"] = (how, merge) => {
    try {
      write(how, merge);
      setRefusal(undefined);
    } catch {
      setRefusal(t("Make this change in the YAML view.")); // the text does not parse
    }
  };
  const add = (type: string) => {
    let name = type;
    for (let n = 2; tasks.some((k) => k.name === name); n++) name = `${type}_${n}`;
    const hasOptions = typesOf(root, taskShape(root).properties?.[type]).includes("object");
    edit((d) => addTask(d, { name, [type]: type === "use" ? (template ?? "") : hasOptions ? {} : "" }));
    select([name]);
  };
  const connect = (from: string, to: string) => {
    const target = named(to);
    if (closesCycle(tasks, ownerOf(tasks, from), ownerOf(tasks, to)))
      setRefusal(t("{0} cannot need {1}: that would close a cycle.", to, from));
    else if (target && !target.needs.includes(from)) edit((d) => setNeeds(d, target, [...target.needs, from]));
  };
  // What comes of a file of SQL, a table or a template has no line here to remove.
  const [from, to] = [named(link?.from), named(link?.to)];
  const removable = link ? !link.inferred && from !== to : names.length > 0 && !names.some((name) => named(name)?.made);
  const remove = () => {
    if (!removable) return;
    if (to)
      edit((d) =>
        setNeeds(
          d,
          to,
          to.needs.filter((need) => named(need) !== from),
        ),
      );
    else edit((d) => removeTasks(d, written, names));
    select([]);
  };

  const script = task && !broken ? scriptOf(root, doc, task, objects?.files ?? []) : undefined;
  const large = view.main === "script" ? script : undefined;
  const vocabulary = useVocabulary(project, doc, tasks, task, loaded);
  const enlarge = {
    path: script?.path ?? [],
    file: script?.file,
    open: !!large,
    show: () => show({ main: "script" }),
    vocabulary,
  };
  const editing = { project, objects, root, doc, edit, script: enlarge };
  const folded = shown.find((box) => box.name === task?.name)?.members;
  const unfold = (use: string) => show({ open: [...opened, use].join() });

  return (
    <div className="workspace">
      {!large && <Palette root={root} types={types.filter((type) => type !== "use" || template)} add={add} />}
      <div className="card">
        <Tabs
          tabs={{ graph: "Graph", script: !!script && "Script" }}
          current={large ? "script" : "graph"}
          choose={(main) => show({ main: main === "script" ? main : undefined })}
        />
        {large?.file ? (
          <ScriptFile key={large.file} named={pipeline} path={large.file} {...{ work, vocabulary, diagnostics }} />
        ) : large?.path ? (
          <Typed
            key={task?.name}
            control="page"
            label={t("Script")}
            language={languageAt(large.path)}
            vocabulary={vocabulary}
            value={textOf(nodeAt(doc, large.path))}
            commit={(text) => edit((d) => setText(d, large.path, text, true), large.path.join())}
          />
        ) : (
          <Canvas
            {...{ graph, link, work, select, add, connect, remove }}
            boxes={shown.map((box) => box.name).filter((box) => names.includes(ownerOf(tasks, box)))}
            open={(box) => (shown.find((k) => k.name === box)?.members ? unfold(box) : show({ panel: "form" }))}
          />
        )}
        {view.run && view.debugged && (
          <DebugResult
            key={view.run}
            id={view.run}
            name={view.debugged}
            close={() => show({ run: undefined, debugged: undefined })}
          />
        )}
        <div className="problems">
          {refusal && <Notice tone="bad">{refusal}</Notice>}
          {problems}
        </div>
      </div>
      <aside className={large && panel === "form" ? "card slim" : "card"}>
        <Tabs
          tabs={{ form: names.length > 1 ? "Tasks" : task ? "Task" : link ? "Dependency" : "Pipeline", yaml: "YAML" }}
          current={panel}
          choose={(panel) => show({ panel })}
        />
        {panel === "yaml" ? (
          <CodeEditor
            fill
            label="YAML"
            language="yaml"
            value={source}
            diagnostics={inFile}
            onChange={(text) => set(text, "yaml")}
          />
        ) : broken ? (
          <div className="pane stack">
            <Notice>{t("Make this change in the YAML view.")}</Notice>
          </div>
        ) : (
          <div className="pane stack" key={task?.made ? task.name : task?.path?.join()}>
            {(names.length > 0 || link) && (
              <div className="row">
                {names.length > 0 && debug(task ? "Debug this task" : "Debug these {0} tasks", names)}
                {task && folded && (
                  <button onClick={() => unfold(task.name)}>
                    <UnfoldHorizontal />
                    {t("Show its tasks")}
                  </button>
                )}
                {link && (
                  <b>
                    {link.from} → {link.to}
                  </b>
                )}
                {removable && (
                  <button className="danger" onClick={remove}>
                    <Trash2 />
                    {t("Remove")}
                  </button>
                )}
              </div>
            )}
            {link?.inferred && <p>{t("Inferred: {0}, for {1}.", link.from, link.table ?? "")}</p>}
            {task ? (
              <TaskForm {...entryFor(task, source, editing)} tasks={tasks} renamed={(name) => select([name])} />
            ) : names.length > 0 ? (
              <p>{names.join(", ")}</p>
            ) : (
              !link && <PipelineForm {...editing} />
            )}
          </div>
        )}
      </aside>
    </div>
  );
}
