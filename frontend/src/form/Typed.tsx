import { useState } from "react";
import { CodeEditor, type Language } from "../code/CodeEditor";
import { Field, Input } from "../ui/forms";

interface Props {
  label: string;
  hint?: string;
  value: string;
  control: "line" | "lines" | "code";
  language?: Language;
  suggestions?: string[];
  check?: (text: string) => string | undefined;
  commit: (text: string) => void;
}

/** Typed shows what is being typed while it has the focus, since a value half written may not survive a trip through YAML. */
export function Typed({ label, hint, value, control, language, suggestions, check, commit }: Props) {
  const [typing, setTyping] = useState<string>();
  const problem = typing === undefined ? undefined : check?.(typing);
  const text = typing ?? value;
  const type = (next: string) => {
    setTyping(next);
    if (!check?.(next)) commit(next);
  };
  const onBlur = () => problem || setTyping(undefined);
  const props = { value: text, "aria-invalid": !!problem, onBlur };
  if (control === "line")
    return (
      <Input {...props} {...{ label, suggestions }} hint={problem ?? hint} onChange={(e) => type(e.target.value)} />
    );
  return (
    <Field label={label} hint={problem ?? hint}>
      {control === "code" ? (
        <CodeEditor label={label} language={language} value={text} onChange={type} onBlur={onBlur} />
      ) : (
        <textarea
          {...props}
          aria-label={label}
          spellCheck={false}
          rows={Math.min(18, text.split("\n").length)}
          onChange={(e) => type(e.target.value)}
        />
      )}
    </Field>
  );
}
