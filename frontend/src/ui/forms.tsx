import { useId, type ComponentProps, type MouseEvent, type ReactNode } from "react";
import { t } from "../i18n";

export function Field({ label, hint, children }: { label: ReactNode; hint?: string; children: ReactNode }) {
  return (
    <div className="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Input({
  label,
  caption = label,
  hint,
  suggestions,
  ...input
}: { label: string; caption?: ReactNode; hint?: string; suggestions?: string[] } & ComponentProps<"input">) {
  const list = useId();
  return (
    <Field label={caption} hint={hint}>
      <input autoComplete="off" spellCheck={false} aria-label={label} list={suggestions && list} {...input} />
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
      )}
    </Field>
  );
}

export function Select({
  label,
  caption = label,
  hint,
  options,
  ...select
}: { label: string; caption?: ReactNode; hint?: string; options: readonly string[] } & ComponentProps<"select">) {
  return (
    <Field label={caption} hint={hint}>
      <select aria-label={label} {...select}>
        {options.map((o) => (
          <option key={o} value={o}>
            {o || t("Default")}
          </option>
        ))}
      </select>
    </Field>
  );
}

export function Check({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="check">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}

/**
 * whilePending keeps a button from acting twice. One that was disabled would lose the keyboard's focus.
 * The second click of a double one never acts, since it may come after the answer, or land on the button that took the first's place.
 */
export const whilePending = ({ isPending }: { isPending: boolean }) => ({
  "aria-disabled": isPending,
  onClickCapture(e: MouseEvent) {
    if (!isPending && e.detail < 2) return;
    e.preventDefault();
    e.stopPropagation();
  },
});

/** Answers reads a form. A field that was left empty is undefined. */
export class Answers {
  constructor(readonly data = new FormData()) {}
  text = (name: string) => String(this.data.get(name) ?? "");
  optional = (name: string) => this.text(name) || undefined;
  number = (name: string) => (this.text(name) ? Number(this.text(name)) : undefined);
  flag = (name: string) => this.data.has(name);
  list = (name: string) => (this.data.has(name) ? this.data.getAll(name).map(String) : undefined);
}
