import { useState } from "react";
import { isScalar } from "yaml";
import { t } from "../../i18n";
import { Check, Input } from "../../ui/forms";
import type { Editing } from "../../form/editing";
import { Fields, ValueField } from "../../form/Fields";
import { optionsOf, taskShape, taskTypes } from "../../form/schema";
import { nodeAt, textOf } from "../../form/yaml";
import { closesCycle, ownerOf, renameTask, setNeeds, type Sketch } from "./tasks";
import { UseFields } from "./UseFields";

const mainOptions = ["connection", "table", "name", "pipeline", "method", "url", "message", "script"];

export function TaskForm({
  task,
  tasks,
  renamed,
  ...editing
}: Editing & { task: Sketch; tasks: Sketch[]; renamed: (name: string) => void }) {
  const { root, doc, edit } = editing;
  const shape = taskShape(root, task.type);
  const path = ["tasks", task.index];
  const own = shape.properties?.[task.type];
  const options = optionsOf(root, own);
  const written = nodeAt(doc, [...path, task.type]);
  const fromFile = !!nodeAt(doc, [...path, task.type, "file"]);
  const [short] = useState(isScalar(written) && !!textOf(written));
  const [refusal, setRefusal] = useState<string>();
  const rename = (name: string) => {
    const refused = !name || tasks.some((other) => other !== task && other.name === name);
    setRefusal(refused ? t("Each task needs a name of its own.") : undefined);
    if (refused || name === task.name) return;
    edit((d) => renameTask(d, tasks, task, name));
    renamed(name);
  };
  const needed = task.needs.map((need) => ownerOf(tasks, need));
  const toggle = (need: string, on: boolean) =>
    edit((d) => setNeeds(d, task, on ? [...task.needs, need] : task.needs.filter((n) => ownerOf(tasks, n) !== need)));
  return (
    <>
      <Input
        key={task.name}
        label="name"
        defaultValue={task.name}
        hint={refusal}
        onBlur={(e) => rename(e.target.value.trim())}
        onKeyDown={(e) => e.key === "Enter" && e.currentTarget.blur()}
      />
      {task.type === "use" ? (
        <UseFields {...editing} path={path} shape={shape} />
      ) : options && !short ? (
        <Fields
          {...editing}
          path={[...path, task.type]}
          shape={options}
          main={mainOptions.filter((key) => !fromFile || key !== "script")}
          more={t("More options of {0}", task.type)}
        />
      ) : (
        own && task.type !== "noop" && <ValueField {...editing} path={[...path, task.type]} shape={own} required />
      )}
      {tasks.length > 1 && (
        <fieldset>
          <legend>needs</legend>
          <div className="choices">
            {tasks
              .filter((other) => other !== task)
              .map(({ name }) => (
                <Check
                  key={name}
                  label={name}
                  checked={needed.includes(name)}
                  onChange={(e) => toggle(name, e.target.checked)}
                  disabled={!needed.includes(name) && tasks.length < 300 && closesCycle(tasks, name, task.name)}
                />
              ))}
          </div>
        </fieldset>
      )}
      <Fields
        {...editing}
        path={path}
        shape={shape}
        omit={["name", "needs", "with", ...taskTypes(root)]}
        more={t("Retries, conditions and more")}
      />
    </>
  );
}
