import { useRef } from "react";
import type { Editing } from "./editing";
import { change } from "./source";

/**
 * useEdit gives forms their way to change a text. Each keystroke in a field is applied to the text as it was
 * before the first, so a value that is emptied on the way keeps its place, its comment and what it inherits.
 */
export function useEdit(source: string, set: (text: string, merge?: string) => void): Editing["edit"] {
  const last = useRef<{ merge?: string; from: string; to: string }>(null);
  return (how, merge) => {
    const from = merge && last.current?.merge === merge && last.current.to === source ? last.current.from : source;
    const to = change(from, how);
    last.current = { merge, from, to };
    set(to, merge);
  };
}
