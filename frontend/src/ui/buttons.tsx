import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { useAction } from "../api/client";
import { t, type Text } from "../i18n";
import { FormDialog, Refused, type Asking } from "./Dialog";
import { useDialog, Within } from "./dialogs";
import { whilePending } from "./forms";

interface Look {
  label: Text;
  /** What the button acts on. It takes the place of {0}, and tells a dialog from others of the same label. */
  of?: string;
  icon?: LucideIcon;
  kind?: "primary" | "danger";
}

function Button({ label, of = "", icon: Icon, kind, ...button }: Look & ComponentProps<"button">) {
  return (
    <button type="button" className={kind} {...button}>
      {Icon && <Icon />}
      {t(label, of)}
    </button>
  );
}

/** Opens is a button for a dialog, which is made only when it is wanted. With prepare, it opens once that has succeeded. */
export function Opens({
  prepare,
  children,
  ...look
}: Look & { prepare?: () => Promise<unknown>; children: (close: () => void) => ReactNode }) {
  const { names, content, open } = useDialog(`${look.label.replace(" {0}", "")} ${look.of ?? ""}`.trim(), children);
  return (
    <>
      {prepare ? <Act {...look} act={() => prepare().then(open)} /> : <Button {...look} onClick={open} />}
      <Within value={names}>{content}</Within>
    </>
  );
}

/** Ask is a button that shows a form, or a question, before it acts. */
export function Ask({
  label,
  of,
  icon,
  kind,
  title = [t(label), of].filter(Boolean).join(" · "),
  verb = label,
  ...form
}: Look & Partial<Omit<Asking, "close">> & Pick<Asking, "act">) {
  return (
    <Opens {...{ label, of, icon, kind }}>
      {(close) => <FormDialog title={title} verb={verb} danger={kind === "danger"} close={close} {...form} />}
    </Opens>
  );
}

/** Act is a button that acts at once. */
export function Act({ act, ...look }: Look & { act: () => Promise<unknown> }) {
  const action = useAction(act);
  return (
    <>
      <Button {...look} {...whilePending(action)} onClick={() => action.mutate()} />
      <Refused action={action} />
    </>
  );
}
