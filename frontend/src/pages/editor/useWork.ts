import { useEffect, useState } from "react";

/** Base is the text on the server that some work began from. */
export interface Base {
  source: string;
  revision: number;
}

interface Work {
  base: Base;
  source: string;
  past: string[];
  future: string[];
  merge?: string;
}

function restore(key: string, base: Base): Work {
  const kept = JSON.parse(localStorage.getItem(key) ?? "null") as Pick<Work, "base" | "source"> | null;
  return { base, source: base.source, ...kept, past: [], future: [] };
}

/** useWork holds the text being edited, with its history, and keeps it in the browser until it is saved. */
export function useWork(key: string, onServer: Base) {
  const [work, setWork] = useState(() => restore(key, onServer));
  const { base, source, past, future } = work;
  const unsaved = source !== base.source;
  useEffect(() => {
    if (unsaved) localStorage.setItem(key, JSON.stringify({ base, source }));
    else localStorage.removeItem(key);
  }, [key, base, source, unsaved]);
  return {
    base,
    source,
    unsaved,
    /** Changes in a row with the same merge key, as in typing, are undone together. */
    set: (next: string, merge?: string) =>
      setWork((w) => ({
        ...w,
        source: next,
        merge,
        future: [],
        past: merge && merge === w.merge ? w.past : [...w.past.slice(-99), w.source],
      })),
    rebase: (next: Base) => setWork((w) => ({ ...w, base: next })),
    undo:
      past.length === 0
        ? undefined
        : () => setWork({ base, source: past.at(-1) ?? source, past: past.slice(0, -1), future: [source, ...future] }),
    redo:
      future.length === 0
        ? undefined
        : () => setWork({ base, source: future[0] ?? source, past: [...past, source], future: future.slice(1) }),
  };
}
