import { Bug, Trash2 } from "lucide-react";
import { useMemo, useState, type ReactNode } from "react";
import { isMap, type Document } from "yaml";
import { Graph, linkId } from "../../graph/Graph";
import { taskGraph } from "../../graph/tasks";
import { t } from "../../i18n";
import { Empty, Notice } from "../../ui/feedback";
import { Act } from "../../ui/forms";
import { Tabs } from "../../ui/layout";
import { useView } from "../../ui/links";
import { Fields } from "./Fields";
import { dragType, Palette } from "./Palette";
import { formsOf, taskShape, taskTypes, type Shape } from "./schema";
import { addTask, change, closesCycle, parse, removeTask, setNeeds, tasksOf } from "./source";
import { TaskForm } from "./TaskForm";

interface Props {
  root: Shape;
  source: string;
  set: (source: string, merge?: string) => void;
  debug: (task: string) => Promise<unknown>;
  problems: ReactNode;
}

/** Workbench is the palette, the canvas, the forms and the text: four views of one source. */
export function Workbench({ root, source, set, debug, problems }: Props) {
  const [{ panel = "form" }, show] = useView();
  const [selected, select] = useState<string | number>();
  const [refusal, setRefusal] = useState<string>();
  const doc = useMemo(() => parse(source), [source]);
  const tasks = tasksOf(doc, taskTypes(root));
  const broken = doc.errors.length > 0 || (doc.contents !== null && !isMap(doc.contents));
  const graph = taskGraph(tasks);
  const task = tasks.find((k) => k.index === selected);
  const link = graph.links.find((l) => linkId(l) === selected);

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
    const hasOptions = formsOf(root, taskShape(root).properties?.[type]).some((form) => form.type?.includes("object"));
    edit((d) => addTask(d, name, type, hasOptions ? {} : ""));
    select((tasks.at(-1)?.index ?? -1) + 1);
  };
  const connect = (from: string, to: string) => {
    const target = tasks.find((k) => k.name === to);
    if (closesCycle(tasks, from, to)) setRefusal(t("{0} cannot need {1}: that would close a cycle.", to, from));
    else if (target && !target.needs.includes(from)) edit((d) => setNeeds(d, target, [...target.needs, from]));
  };
  const remove = () => {
    const target = tasks.find((k) => k.name === link?.to);
    if (task) edit((d) => removeTask(d, tasks, task));
    else if (target)
      edit((d) =>
        setNeeds(
          d,
          target,
          target.needs.filter((name) => name !== link?.from),
        ),
      );
    select(undefined);
  };
  const editing = { root, doc, edit };

  return (
    <div className="workspace">
      <Palette root={root} add={add} />
      <div className="card">
        <div
          className="pane editable"
          role="group"
          aria-label={t("Canvas")}
          onDragOver={(e) => e.dataTransfer.types.includes(dragType) && e.preventDefault()}
          onDrop={(e) => add(e.dataTransfer.getData(dragType))}
          onKeyDown={(e) => (e.key === "Delete" || e.key === "Backspace") && remove()}
        >
          {tasks.length === 0 ? (
            <Empty>{t("Drag a task type here, or click one.")}</Empty>
          ) : (
            <Graph
              {...graph}
              selected={[task?.name, link && linkId(link)]}
              onSelect={(name) => select(tasks.find((k) => k.name === name)?.index)}
              flow={{
                nodesConnectable: true,
                edgesFocusable: true,
                connectionRadius: 60,
                onConnect: (c) => connect(c.source, c.target),
                onEdgeClick: (_, edge) => select(edge.id),
                onPaneClick: () => select(undefined),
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
          tabs={{ form: task ? "Task" : link ? "Dependency" : "Pipeline", yaml: "YAML" }}
          current={panel}
          choose={(panel) => show({ panel })}
        />
        {panel === "yaml" ? (
          <textarea
            className="source"
            aria-label="YAML"
            spellCheck={false}
            value={source}
            onChange={(e) => set(e.target.value, "yaml")}
          />
        ) : (
          <div className="pane stack" key={selected}>
            {broken ? (
              <Notice>{t("Make this change in the YAML view.")}</Notice>
            ) : (
              <>
                {(task ?? link) && (
                  <div className="row">
                    {task && <Act label={t("Debug this task")} icon={Bug} act={() => debug(task.name)} />}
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
                  <TaskForm {...editing} task={task} tasks={tasks} />
                ) : (
                  !link && (
                    <Fields
                      {...editing}
                      path={[]}
                      shape={root}
                      omit={["$schema", "name", "tasks"]}
                      main={["description", "schedule", "params"]}
                      more={t("More options")}
                    />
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
