import { useState } from "react";
import { CodeEditor, type Language, type Vocabulary } from "../code/CodeEditor";
import { Field, Input } from "../ui/forms";
import { Masked } from "../ui/Masked";
import { Caption } from "./Caption";

interface Props {
  label: string;
  hint?: string;
  value: string;
  control: "line" | "lines" | "code" | "page";
  language?: Language;
  suggestions?: string[];
  vocabulary?: Vocabulary;
  secret?: boolean;
  autoFocus?: boolean;
  check?: (text: string) => string | undefined;
  commit: (text: string) => void;
}

/** Typed shows what is being typed while it has the focus, since a value half written may not survive a trip through YAML. */
export function Typed(given: Props) {
  const { label, hint, value, control, language, suggestions, vocabulary, secret, autoFocus, check, commit } = given;
  const [typing, setTyping] = useState<string>();
  const problem = typing === undefined ? undefined : check?.(typing);
  const text = typing ?? value;
  const type = (next: string) => {
    setTyping(next);
    if (!check?.(next)) commit(next);
  };
  const onBlur = () => problem || setTyping(undefined);
  const props = { value: text, "aria-invalid": !!problem, onBlur };
  if (control === "page")
    return <CodeEditor fill {...{ label, language, vocabulary, onBlur }} value={text} onChange={type} />;
  const caption = <Caption name={label} />;
  const line = (className?: string) => (
    <Input
      {...props}
      {...{ label, caption, suggestions, autoFocus, className }}
      hint={problem ?? hint}
      onChange={(e) => type(e.target.value)}
    />
  );
  if (control === "line") return secret ? <Masked>{line}</Masked> : line();
  return (
    <Field label={caption} hint={problem ?? hint}>
      {control === "code" ? (
        <CodeEditor {...{ label, language, vocabulary }} value={text} onChange={type} onBlur={onBlur} />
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
