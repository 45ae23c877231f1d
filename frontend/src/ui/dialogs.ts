// The address names the dialogs that are open, and the tab's storage holds their work, so both outlive a reload.
import { createContext, use, useEffect, useEffectEvent, useRef, type ReactNode } from "react";
import { useSearchParams } from "wouter";
import { useCaller } from "../api/caller";
import { amend } from "./links";
import { useStored } from "./useStored";

/** Within names the dialogs around a component, the outermost first. */
export const Within = createContext<string[]>([]);

/** useShelf begins the keys of a dialog's work. Settings has dialogs of one name in each project and tab. */
function useShelf(names: string[]) {
  const [params] = useSearchParams();
  return JSON.stringify([useCaller().user, location.pathname, params.get("project"), params.get("tab"), ...names]);
}

/** useDialog makes a dialog while the address names it. */
export function useDialog(name: string, make: (close: () => void) => ReactNode) {
  const outer = use(Within);
  const names = [...outer, name];
  const shelf = useShelf(names);
  const [params] = useSearchParams();
  const isNamedIn = (query: URLSearchParams) => query.getAll("dialog")[outer.length] === name;
  const show = (dialog: string[]) => {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith(shelf)) sessionStorage.removeItem(key);
    amend({ dialog });
  };
  const content = isNamedIn(params) && make(() => show(outer));
  const shown = !!content;
  // A dialog that goes because things have changed must not come back unasked when they change again.
  const forget = useEffectEvent(() => isNamedIn(new URLSearchParams(location.search)) && amend({ dialog: outer }));
  const present = useRef(false);
  useEffect(() => {
    if (!shown) return;
    present.current = true;
    return () => {
      present.current = false;
      queueMicrotask(() => present.current || forget()); // strict mode ends an effect only to begin it again
    };
  }, [shown]);
  return { names, content, open: () => show(names) };
}

/** useKept is state that lasts as long as the dialog around it. */
export function useKept<Value>(name: string, initial: () => Value) {
  return useStored(useShelf(use(Within)) + name, initial);
}

/** A select and a textarea have all that is used here of an input. */
type Control = HTMLInputElement;

const keyOf = (c: Control) => (c.type === "checkbox" ? `${c.name}=${c.value}` : c.name);
const valueOf = (c: Control) => (c.type === "checkbox" ? c.checked : c.value);
const isKept = (c: Control) =>
  c.name && !["password", "file", "radio"].includes(c.type) && !c.classList.contains("masked");

/** useKeptForm keeps what is typed into a form's named controls, but for secrets. It tells of each change, and of those that it puts back. */
export function useKeptForm(changed: (form: HTMLFormElement) => void) {
  const ref = useRef<HTMLFormElement>(null);
  const [typed, setTyped] = useKept<Record<string, string | boolean>>("form", () => ({}));
  const restore = useEffectEvent((form: HTMLFormElement) => {
    for (const control of form.querySelectorAll<Control>("[name]")) {
      const [kept, shown] = [typed[keyOf(control)], valueOf(control)];
      if (kept === undefined || kept === shown) continue;
      Object.assign(control, typeof kept === "boolean" ? { checked: kept } : { value: kept });
      control.closest("details")?.setAttribute("open", "");
      if (valueOf(control) !== shown) changed(form);
    }
  });
  useEffect(() => {
    const form = ref.current;
    if (!form) return;
    restore(form);
    // Some controls, and some options, come only when the server has answered.
    const watcher = new MutationObserver(() => restore(form));
    watcher.observe(form, { childList: true, subtree: true });
    return () => watcher.disconnect();
  }, []);
  const onChange = (e: { target: EventTarget; currentTarget: HTMLFormElement }) => {
    const control = e.target as Control;
    if (isKept(control)) setTyped({ ...typed, [keyOf(control)]: valueOf(control) });
    changed(e.currentTarget);
  };
  return { ref, onChange };
}
