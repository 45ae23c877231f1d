import { useState } from "react";
import { t } from "../i18n";
import { Field } from "../ui/forms";
import { Caption } from "./Caption";
import { Typed } from "./Typed";

/** No object's name has a space. */
const other = " ";

interface Props {
  label: string;
  hint?: string;
  value: string;
  names: string[];
  commit: (text: string) => void;
}

/** Choice picks one of the project's objects. What is not among them, such as a reference, is typed. */
export function Choice({ names, ...props }: Props) {
  const { label, hint, value, commit } = props;
  const [typed, setTyped] = useState(false);
  if (typed) return <Typed {...props} control="line" suggestions={names} autoFocus />;
  return (
    <Field label={<Caption name={label} />} hint={hint}>
      <select
        aria-label={label}
        value={value}
        onChange={(e) => (e.target.value === other ? setTyped(true) : commit(e.target.value))}
      >
        {[...new Set(["", ...names, value])].map((name) => (
          <option key={name} value={name}>
            {name || t("Default")}
          </option>
        ))}
        <option value={other}>{t("Type another…")}</option>
      </select>
    </Field>
  );
}
