import { useState } from "react";
import { Caption } from "../../form/Caption";
import type { Editing } from "../../form/editing";
import { Fields, ValueField } from "../../form/Fields";
import { OpenFile } from "../../form/OpenFile";
import { optionsOf, taskShape, taskTypes } from "../../form/schema";
import { nodeAt } from "../../form/yaml";
import { t } from "../../i18n";
import { Check, Input } from "../../ui/forms";
import type { Known } from "./loaded";
import { closesCycle, ownerOf, renameTask, setNeeds, type Written } from "./tasks";
import { UseFields } from "./UseFields";

const mainOptions = ["connection", "table", "from", "to", "name", "pipeline", "method", "url", "message", "script"];
const mainFields = ["when", "retries", "timeout", "pool", "environment"];

type Props = Editing & { task: Known & Written; tasks: Known[] };

function Name({ task, tasks, edit, renamed }: Props & { renamed: (name: string) => void }) {
  const [refusal, setRefusal] = useState<string>();
  const rename = (name: string) => {
    if (name === task.name) return setRefusal(undefined);
    const twin = tasks.find((other) => other.name !== task.name && other.name.toLowerCase() === name.toLowerCase());
    setRefusal(!name || twin ? t("Each task needs a name of its own.") : undefined);
    if (!name || twin) return;
    edit((d) => renameTask(d, tasks, task, name));
    renamed(name);
  };
  return (
    <Input
      key={task.name}
      label="name"
      caption={<Caption name="name" />}
      defaultValue={task.name}
      readOnly={task.made}
      hint={task.made ? t("It is named after its file.") : refusal}
      onBlur={(e) => rename(e.target.value.trim())}
      onKeyDown={(e) => e.key === "Enter" && e.currentTarget.blur()}
    />
  );
}

function Needs({ task, tasks, edit }: Props) {
  const needed = task.needs.map((need) => ownerOf(tasks, need));
  const toggle = (need: string, on: boolean) =>
    edit((d) => setNeeds(d, task, on ? [...task.needs, need] : task.needs.filter((n) => ownerOf(tasks, n) !== need)));
  return (
    <fieldset aria-label="needs">
      <legend>
        <Caption name="needs" />
      </legend>
      <div className="choices">
        {tasks
          .filter(({ name }) => name !== task.name)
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
      {Object.entries(task.loaded?.inferred_for ?? {}).map(([need, table]) => (
        <small key={need} className="line">
          {t("Inferred: {0}, for {1}.", need, table)}
        </small>
      ))}
    </fieldset>
  );
}

export function TaskForm({ renamed, ...props }: Props & { renamed: (name: string) => void }) {
  const { task, tasks, ...editing } = props;
  const { root, doc, project } = editing;
  const { path, type } = task;
  const shape = taskShape(root, type);
  const own = shape.properties?.[type];
  const options = optionsOf(root, own);
  const fromFile = task.made || !!nodeAt(doc, [...path, type, "file"]);
  return (
    <>
      <Name {...props} renamed={renamed} />
      {task.made && task.loaded?.file && <OpenFile project={project} path={task.loaded.file} script={editing.script} />}
      {type === "use" ? (
        <UseFields {...editing} path={path} shape={shape} />
      ) : options ? (
        <Fields
          {...editing}
          path={[...path, type]}
          shape={options}
          omit={task.made ? ["script", "file"] : []}
          main={mainOptions.filter((key) => !fromFile || key !== "script")}
          more={t("More options of {0}", type)}
        />
      ) : (
        own && type !== "noop" && <ValueField {...editing} path={[...path, type]} shape={own} required />
      )}
      {tasks.length > 1 && <Needs {...props} />}
      <Fields
        {...editing}
        path={path}
        shape={shape}
        omit={["name", "needs", "with", ...taskTypes(root)]}
        main={mainFields}
        more={t("More options")}
      />
    </>
  );
}
