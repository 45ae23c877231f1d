import { X } from "lucide-react";
import { useEffect, useId, useRef, type ReactNode } from "react";
import { useAction } from "../api/client";
import { t, type Text } from "../i18n";
import { useKeptForm } from "./dialogs";
import { Failure } from "./feedback";
import { Answers, whilePending } from "./forms";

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
    const opener = document.activeElement as HTMLElement | null;
    ref.current?.showModal();
    ref.current?.querySelector<HTMLElement>("input, select, textarea")?.focus();
    return () => opener?.focus();
  }, []);
  return (
    <dialog
      ref={ref}
      className={wide ? "wide" : undefined}
      aria-labelledby={id}
      onClose={(e) => e.target === e.currentTarget && close()}
    >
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

export interface Asking {
  title: string;
  verb: Text;
  act: (answers: Answers) => Promise<unknown>;
  close: () => void;
  wide?: boolean;
  danger?: boolean;
  blocked?: boolean;
  onChange?: (answers: Answers) => void;
  children?: ReactNode;
}

/** FormDialog stays open, with what was typed, until its action succeeds. */
export function FormDialog({ title, verb, act, close, wide, danger, blocked, onChange, children }: Asking) {
  // The action may take the dialog off the page, after which no callback of a mutation would close it.
  const action = useAction((answers: Answers) => act(answers).then(close));
  const kept = useKeptForm((form) => onChange?.(new Answers(new FormData(form))));
  return (
    <Dialog title={title} close={close} wide={wide}>
      <form
        {...kept}
        onSubmit={(e) => {
          e.preventDefault();
          action.mutate(new Answers(new FormData(e.currentTarget)));
        }}
      >
        <div className="stack">{children}</div>
        <footer>
          <Failure error={action.error} />
          <div className="row end">
            <button className={danger ? "primary danger" : "primary"} disabled={blocked} {...whilePending(action)}>
              {t(verb)}
            </button>
          </div>
        </footer>
      </form>
    </Dialog>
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
