import { Trash2 } from "lucide-react";
import { useMemo, useState, type KeyboardEvent, type ReactNode } from "react";
import { isMap, type Document } from "yaml";
import type { Schema } from "../../api/client";
import { useObjects } from "../../api/project";
import { CodeEditor } from "../../code/CodeEditor";
import { Fields, ValueField } from "../../form/Fields";
import { PipelineSchedule } from "../../form/ScheduleFields";
import { taskShape, taskTypes, typesOf, type Shape } from "../../form/schema";
import { change, parse } from "../../form/yaml";
import { Graph, linkId } from "../../graph/Graph";
import { taskGraph } from "../../graph/tasks";
import { t, type Text } from "../../i18n";
import { Empty, Notice } from "../../ui/feedback";
import { Tabs } from "../../ui/layout";
import { useView } from "../../ui/links";
import { dragType, Palette } from "./Palette";
import { TaskForm } from "./TaskForm";
import { addTask, closesCycle, ownerOf, removeTask, setNeeds, tasksOf } from "./tasks";
import type { useWork } from "./useWork";

interface Props {
  project: string;
  root: Shape;
  work: ReturnType<typeof useWork>;
  /** Gives a button that debugs these tasks. */
  debug: (label: Text, tasks: string[]) => ReactNode;
  diagnostics?: Schema["Diagnostic"][];
  problems: ReactNode;
}

/** Workbench is the palette, the canvas, the forms and the text: four views of one source. */
export function Workbench({ project, root, work, debug, diagnostics, problems }: Props) {
  const { source, set } = work;
  const [view, show] = useView();
  const { panel = "form" } = view;
  const [refusal, setRefusal] = useState<string>();
  const objects = useObjects(project).data;
  const doc = useMemo(() => parse(source), [source]);
  const types = taskTypes(root);
  const tasks = tasksOf(doc, types);
  const broken = doc.errors.length > 0 || (doc.contents !== null && !isMap(doc.contents));
  const template = Object.keys(objects?.templates ?? {})[0];
  const graph = taskGraph(tasks.map((k) => ({ ...k, needs: k.needs.map((need) => ownerOf(tasks, need)) })));
  const wanted = view.task?.split(",") ?? [];
  const names = tasks.map((k) => k.name).filter((name) => wanted.includes(name));
  const task = names.length === 1 ? tasks.find((k) => k.name === names[0]) : undefined;
  const link = graph.links.find((l) => linkId(l) === view.link);
  const select = (names: string[]) => show({ task: names.join(), link: undefined });

  const edit = (how: (doc: Document) => void, merge?: string) => {
    try {
      set(change(source, how), merge);
      setRefusal(undefined);
    } catch {
      // The text does not parse, or the change would go through an alias or orphan one.
      setRefusal(t("Make this change in the YAML view."));
    }
  };
  const add = (type: string) => {
    let name = type;
    for (let n = 2; tasks.some((k) => k.name === name); n++) name = `${type}_${n}`;
    const hasOptions = typesOf(root, taskShape(root).properties?.[type]).includes("object");
    edit((d) => addTask(d, name, type, type === "use" ? template : hasOptions ? {} : ""));
    select([name]);
  };
  const connect = (from: string, to: string) => {
    const target = tasks.find((k) => k.name === to);
    if (closesCycle(tasks, from, to)) setRefusal(t("{0} cannot need {1}: that would close a cycle.", to, from));
    else if (target && !target.needs.includes(from)) edit((d) => setNeeds(d, target, [...target.needs, from]));
  };
  const remove = () => {
    const target = tasks.find((k) => k.name === link?.to);
    if (names.length > 0) edit((d) => names.forEach((name) => removeTask(d, tasksOf(d, types), name)));
    else if (target)
      edit((d) =>
        setNeeds(
          d,
          target,
          target.needs.filter((name) => ownerOf(tasks, name) !== link?.from),
        ),
      );
    select([]);
  };
  const press = (e: KeyboardEvent<HTMLElement>) => {
    if (e.key === "Delete" || e.key === "Backspace") {
      remove();
      // The focus would otherwise leave with what was removed.
      e.currentTarget.focus();
    } else if ((e.ctrlKey || e.metaKey) && e.key.toLowerCase() === "z") (e.shiftKey ? work.redo : work.undo)?.();
  };
  const editing = { project, objects, root, doc, edit };

  return (
    <div className="workspace">
      <Palette root={root} types={types.filter((type) => type !== "use" || template)} add={add} />
      <div className="card">
        {!broken && (doc.has("sql_tasks") || doc.get("infer_needs") === true) && (
          <Notice>{t("This shows only what is written here. The pipeline's page has all its tasks and needs.")}</Notice>
        )}
        <div
          className="pane editable"
          role="group"
          aria-label={t("Canvas")}
          onDragOver={(e) => e.dataTransfer.types.includes(dragType) && e.preventDefault()}
          onDrop={(e) => e.dataTransfer.types.includes(dragType) && add(e.dataTransfer.getData(dragType))}
          tabIndex={-1}
          onKeyDown={press}
        >
          {tasks.length === 0 ? (
            <Empty>{t("Drag a task type here, or click one.")}</Empty>
          ) : (
            <Graph
              {...graph}
              selected={link ? [linkId(link)] : names}
              onSelection={select}
              flow={{
                nodesConnectable: true,
                edgesFocusable: true,
                connectionRadius: 60,
                onConnect: (c) => connect(c.source, c.target),
                onEdgesChange: (changes) =>
                  changes.forEach((c) => c.type === "select" && c.selected && show({ link: c.id, task: undefined })),
                onPaneClick: () => select([]),
                onNodeDoubleClick: () => show({ panel: "form" }),
              }}
            />
          )}
        </div>
        <div className="problems">
          {refusal && <Notice tone="bad">{refusal}</Notice>}
          {problems}
        </div>
      </div>
      <aside className="card">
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
            diagnostics={diagnostics}
            onChange={(text) => set(text, "yaml")}
          />
        ) : (
          <div className="pane stack" key={task?.index}>
            {broken ? (
              <Notice>{t("Make this change in the YAML view.")}</Notice>
            ) : (
              <>
                {(names.length > 0 || link) && (
                  <div className="row">
                    {names.length > 0 && debug(task ? "Debug this task" : "Debug these {0} tasks", names)}
                    {link && (
                      <b>
                        {link.from} → {link.to}
                      </b>
                    )}
                    <button className="danger" onClick={remove}>
                      <Trash2 />
                      {t("Remove")}
                    </button>
                  </div>
                )}
                {task ? (
                  <TaskForm {...editing} task={task} tasks={tasks} renamed={(name) => select([name])} />
                ) : names.length > 0 ? (
                  <p>{names.join(", ")}</p>
                ) : (
                  !link && (
                    <>
                      <ValueField {...editing} path={["description"]} shape={root.properties?.description ?? {}} />
                      <PipelineSchedule {...editing} path={["schedule"]} shape={root.properties?.schedule ?? {}} />
                      <Fields
                        {...editing}
                        path={[]}
                        shape={root}
                        omit={["$schema", "name", "tasks", "description", "schedule"]}
                        main={["params"]}
                        more={t("More options")}
                      />
                    </>
                  )
                )}
              </>
            )}
          </div>
        )}
      </aside>
    </div>
  );
}
