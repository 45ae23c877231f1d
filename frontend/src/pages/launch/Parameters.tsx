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

function paramsWhere(a: Answers, wanted: (value: string, was: string) => boolean) {
  const names = [...a.data.keys()].flatMap((key) => /^param:(.*)/.exec(key)?.slice(1) ?? []);
  const entries = names.map((name) => [name, a.text(`param:${name}`)] as const);
  return Object.fromEntries(entries.filter(([name, value]) => wanted(value, a.text(`was:${name}`))));
}

/** paramsOf gives only the values that were changed. A default may hold references, and one that was sent back would not be expanded. */
export const paramsOf = (a: Answers) => paramsWhere(a, (value, was) => value !== was);

/** previewedParams also gives the empty ones, so that a preview need not wait for those that are required. */
export const previewedParams = (a: Answers) => paramsWhere(a, (value, was) => value !== was || value === "");
