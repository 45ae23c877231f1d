import { useState, type KeyboardEvent } from "react";
import type { Schema } from "../../api/client";
import { t } from "../../i18n";
import { asText } from "../../ui/format";
import { Field, type Answers } from "../../ui/forms";

/** Enter submits, as it does in any other field, and Shift+Enter breaks the line. */
function submitOnEnter(e: KeyboardEvent<HTMLTextAreaElement>) {
  if (e.key !== "Enter" || e.shiftKey || e.nativeEvent.isComposing) return;
  e.preventDefault();
  e.currentTarget.form?.querySelector<HTMLElement>("footer .primary")?.click();
}

/** Parameters begins with the values in force: those given to a run, or else the defaults. */
export function Parameters({ params, given }: { params: Schema["Parameter"][]; given?: Record<string, unknown> }) {
  // Fixed when the form opens, so that a colleague's change meanwhile is not taken back.
  const [values] = useState(given ?? {});
  return (
    <div className="pairs">
      {params.map(({ name, description, required, default: usual = "" }) => {
        const value = Object.hasOwn(values, name) ? asText(values[name]) : usual;
        return (
          <Field
            key={`${name}=${value}`}
            label={name}
            hint={[description, /\$[{[]/.test(usual) && t("Once changed, its references are not expanded.")]
              .filter(Boolean)
              .join(" ")}
          >
            <textarea
              name={`param:${name}`}
              aria-label={name}
              defaultValue={value}
              placeholder={t(required ? "Required" : "Empty")}
              required={required && !Object.hasOwn(values, name)}
              rows={1}
              spellCheck={false}
              onKeyDown={submitOnEnter}
            />
            <input type="hidden" name={`was:${name}`} value={value.replace(/\r\n?/g, "\n")} />
          </Field>
        );
      })}
    </div>
  );
}

/** shownParams gives the value of every parameter in a form. */
export function shownParams(a: Answers) {
  const names = [...a.data.keys()].flatMap((key) => /^param:(.*)/.exec(key)?.slice(1) ?? []);
  return Object.fromEntries(names.map((name) => [name, a.text(`param:${name}`)]));
}

/** paramsOf gives only the values that were changed. A default may hold references, and one that was sent back would not be expanded. */
export const paramsOf = (a: Answers) =>
  Object.fromEntries(Object.entries(shownParams(a)).filter(([name, value]) => value !== a.text(`was:${name}`)));
