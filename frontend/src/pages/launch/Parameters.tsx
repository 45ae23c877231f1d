import { useState } from "react";
import type { Schema } from "../../api/client";
import { asText } from "../../ui/format";
import type { Answers } from "../../ui/forms";
import { Parameter } from "./Parameter";

/** Parameters begins with the values in force: those given to a run, or else the defaults. */
export function Parameters({ params, given }: { params: Schema["Parameter"][]; given?: Record<string, unknown> }) {
  // Fixed when the form opens, so that a colleague's change meanwhile is not taken back.
  const [values] = useState(given ?? {});
  return (
    <div className="pairs">
      {params.map((param) => {
        const isGiven = Object.hasOwn(values, param.name);
        const value = isGiven ? asText(values[param.name]) : (param.default ?? "");
        return (
          <Parameter key={`${param.name}=${value}`} {...{ param, value }} required={!!param.required && !isGiven} />
        );
      })}
    </div>
  );
}

const valueOf = (a: Answers, name: string) =>
  a.flag(`param:${name}`) ? a.text(`param:${name}`) : JSON.stringify(a.list(`tick:${name}`) ?? []);

function paramsWhere(a: Answers, wanted: (name: string) => boolean) {
  const names = [...a.data.keys()].flatMap((key) => /^was:(.*)/.exec(key)?.slice(1) ?? []);
  return Object.fromEntries(names.filter(wanted).map((name) => [name, valueOf(a, name)]));
}

const isChanged = (a: Answers, name: string) => valueOf(a, name) !== a.text(`was:${name}`);

/** paramsOf gives only the values that were changed. A default may hold references, and one that was sent back would not be expanded. */
export const paramsOf = (a: Answers) => paramsWhere(a, (name) => isChanged(a, name));

/** previewedParams also gives the required ones while they are empty, so that a preview need not wait for them. */
export const previewedParams = (a: Answers) =>
  paramsWhere(a, (name) => isChanged(a, name) || a.flag(`required:${name}`));
