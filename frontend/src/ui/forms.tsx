import { X, type LucideIcon } from "lucide-react";
import { useEffect, useId, useRef, useState, type ComponentProps, type ReactNode } from "react";
import { useAction } from "../api/client";
import { t } from "../i18n";
import { Failure } from "./feedback";

export function Field({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) {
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

export function Input({ label, hint, ...input }: { label: string; hint?: string } & ComponentProps<"input">) {
  return (
    <Field label={label} hint={hint}>
      <input autoComplete="off" spellCheck={false} {...input} />
    </Field>
  );
}

export function Select({
  label,
  hint,
  options,
  ...select
}: { label: string; hint?: string; options: readonly string[] } & ComponentProps<"select">) {
  return (
    <Field label={label} hint={hint}>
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

/** Answers reads a form. A field that was left empty is undefined. */
export class Answers {
  constructor(readonly data = new FormData()) {}
  text = (name: string) => String(this.data.get(name) ?? "");
  optional = (name: string) => this.text(name) || undefined;
  number = (name: string) => (this.text(name) ? Number(this.text(name)) : undefined);
  flag = (name: string) => this.data.has(name);
  list = (name: string) => (this.data.has(name) ? this.data.getAll(name).map(String) : undefined);
}

export function Dialog({
  title,
  close,
  wide,
  children,
}: {
  title: string;
  close: () => void;
  wide?: boolean;
  children: ReactNode;
}) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    ref.current?.showModal();
    ref.current?.querySelector<HTMLElement>("input, select, textarea")?.focus();
  }, []);
  return (
    <dialog ref={ref} className={wide ? "wide" : undefined} aria-labelledby={id} onClose={close}>
      <header>
        <h2 id={id}>{title}</h2>
        <button className="plain" aria-label={t("Close")} onClick={() => ref.current?.close()}>
          <X />
        </button>
      </header>
      {children}
    </dialog>
  );
}

interface Asking {
  title: string;
  verb: string;
  act: (answers: Answers) => Promise<unknown>;
  wide?: boolean;
  blocked?: boolean;
  onChange?: (answers: Answers) => void;
  children?: ReactNode;
}

/** FormDialog stays open, with what was typed, until its action succeeds. */
export function FormDialog({
  title,
  verb,
  act,
  close,
  wide,
  blocked,
  onChange,
  children,
}: Asking & { close: () => void }) {
  const action = useAction(act);
  return (
    <Dialog title={title} close={close} wide={wide}>
      <form
        onChange={(e) => onChange?.(new Answers(new FormData(e.currentTarget)))}
        onSubmit={(e) => {
          e.preventDefault();
          action.mutate(new Answers(new FormData(e.currentTarget)), { onSuccess: close });
        }}
      >
        <div className="stack">{children}</div>
        <footer>
          <Failure error={action.error} />
          <div className="row end">
            <button className="primary" disabled={action.isPending || blocked}>
              {verb}
            </button>
          </div>
        </footer>
      </form>
    </Dialog>
  );
}

interface Look {
  label: string;
  icon?: LucideIcon;
  kind?: "primary" | "danger";
}

/** Opens is a button for a dialog, which is made only when it is wanted. */
export function Opens({ label, icon: Icon, kind, children }: Look & { children: (close: () => void) => ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" className={kind} onClick={() => setOpen(true)}>
        {Icon && <Icon />}
        {label}
      </button>
      {open && children(() => setOpen(false))}
    </>
  );
}

/** Ask is a button that shows a form, or a question, before it acts. */
export function Ask({
  label,
  icon,
  kind,
  title = label,
  verb = label,
  ...form
}: Look & Partial<Asking> & Pick<Asking, "act">) {
  return (
    <Opens label={label} icon={icon} kind={kind}>
      {(close) => <FormDialog title={title} verb={verb} close={close} {...form} />}
    </Opens>
  );
}

export function Refused({ action }: { action: { error: unknown; reset: () => void } }) {
  return (
    !!action.error && (
      <Dialog title={t("That did not work")} close={action.reset}>
        <div className="stack">
          <Failure error={action.error} />
        </div>
      </Dialog>
    )
  );
}

/** Act is a button that acts at once. */
export function Act({ label, icon: Icon, kind, act }: Look & { act: () => Promise<unknown> }) {
  const action = useAction(act);
  return (
    <>
      <button type="button" className={kind} disabled={action.isPending} onClick={() => action.mutate()}>
        {Icon && <Icon />}
        {label}
      </button>
      <Refused action={action} />
    </>
  );
}
