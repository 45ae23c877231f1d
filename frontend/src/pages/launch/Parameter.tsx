import type { KeyboardEvent } from "react";
import type { Schema } from "../../api/client";
import { t, type Text } from "../../i18n";
import { Check, Field } from "../../ui/forms";

type Declared = Schema["Parameter"];

/** Enter submits, as it does in any other field, and Shift+Enter breaks the line. */
function submitOnEnter(e: KeyboardEvent<HTMLTextAreaElement>) {
  if (e.key !== "Enter" || e.shiftKey || e.nativeEvent.isComposing) return;
  e.preventDefault();
  e.currentTarget.form?.querySelector<HTMLElement>("footer .primary")?.click();
}

const typeNames: Record<string, Text> = {
  integer: "A whole number.",
  number: "A number.",
  date: "A date.",
  list: 'A list, such as ["a", "b"].',
};

/** A browser empties one of these inputs if its value is spelt in any other way, or is a reference. */
const inputs: Record<string, { type: string; step?: string; holds: RegExp }> = {
  integer: { type: "number", step: "1", holds: /^(-?\d{1,15})?$/ },
  number: { type: "number", step: "any", holds: /^(-?\d{1,15}(\.\d+)?)?$/ },
  date: { type: "date", holds: /^(\d{4}-\d\d-\d\d)?$/ },
};

/** A parameter whose tasks have defaults of their own has no one value to show. */
const byTask = ({ defaults = {} }: Declared) =>
  Object.entries(defaults).map(([task, value]) => `${task || t("Pipeline")}: ${value}`);

function hintOf(param: Declared) {
  const { description, default: usual = "", type = "text", min, max, choices, fixed_by } = param;
  if (fixed_by) return [description, t("It is read by {0} when the pipeline is loaded.", fixed_by)];
  return [
    description,
    byTask(param).length > 0 && t("A value here takes the place of all these: {0}.", byTask(param).join("; ")),
    typeNames[type] && (type === "list" || !choices) && t(typeNames[type]),
    type === "list" && choices && t("Its choices: {0}.", choices.join(", ")),
    min && max ? t("From {0} to {1}.", min, max) : min ? t("At least {0}.", min) : max && t("At most {0}.", max),
    /\$[{[]/.test(usual) && t("Once changed, its references are not expanded."),
  ];
}

function Control({ param, value, required }: { param: Declared; value: string; required: boolean }) {
  const { name, type = "text", min, max, fixed_by } = param;
  const common = { name: `param:${name}`, "aria-label": name, defaultValue: value, required };
  const placeholder = t(param.required ? "Required" : param.defaults ? "Differs by task" : "Empty");
  const choices = type === "list" ? undefined : (param.choices ?? (type === "boolean" ? ["true", "false"] : undefined));
  const input = inputs[type];
  if (!fixed_by && choices)
    return (
      <select {...common}>
        {(choices.includes(value) ? choices : [value, ...choices]).map((choice) => (
          <option key={choice} value={choice}>
            {choice || placeholder}
          </option>
        ))}
      </select>
    );
  if (!fixed_by && input?.holds.test(value))
    return (
      <input
        {...common}
        {...{ min, max, placeholder }}
        type={input.type}
        step={input.step}
        required={required || !param.defaults || !!value}
      />
    );
  return (
    <textarea
      {...common}
      placeholder={placeholder}
      readOnly={!!fixed_by}
      rows={1}
      spellCheck={false}
      onKeyDown={submitOnEnter}
    />
  );
}

/** ticksOf gives the chosen elements of a list, if ticks can show it as it is: each once, and in the order of its choices. */
function ticksOf({ type, choices, defaults, fixed_by }: Declared, value: string) {
  if (type !== "list" || !choices || defaults || fixed_by) return undefined;
  const ticks = choices.filter((choice) => value.includes(JSON.stringify(choice)));
  return JSON.stringify(ticks) === (value || "[]") ? ticks : undefined;
}

/** Parameter is the field of one parameter, with the choices and the bounds of its type. */
export function Parameter(props: { param: Declared; value: string; required: boolean }) {
  const { param, value } = props;
  const ticks = ticksOf(param, value);
  if (ticks)
    return (
      <fieldset>
        <legend>{param.name}</legend>
        <div className="choices">
          {param.choices?.map((choice) => (
            <Check
              key={choice}
              label={choice}
              name={`tick:${param.name}`}
              value={choice}
              defaultChecked={ticks.includes(choice)}
            />
          ))}
        </div>
        <input type="hidden" name={`was:${param.name}`} value={JSON.stringify(ticks)} />
        {param.description && <small>{param.description}</small>}
      </fieldset>
    );
  return (
    <Field label={param.name} hint={hintOf(param).filter(Boolean).join(" ")}>
      <Control {...props} />
      <input type="hidden" name={`was:${param.name}`} value={value.replace(/\r\n?/g, "\n")} />
      {props.required && <input type="hidden" name={`required:${param.name}`} value="1" />}
    </Field>
  );
}
