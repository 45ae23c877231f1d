import { useEffect, useMemo, useState } from "react";
import { mergeCleanly } from "../../code/merge";

/** Base is the text on the server that some work began from. Revision 0 is that of a pipeline which is not there. */
export interface Base {
  source: string;
  revision: number;
}

/** Scripts are the files that have been typed into, by their paths, each with the text that it began from, and the digest of any newer one that it has taken in. */
export type Scripts = Record<string, { base: string; source: string; merged?: string }>;

interface Kept {
  base: Base;
  source: string;
  scripts?: Scripts;
}

interface Work extends Omit<Kept, "scripts"> {
  /** Names this tab's copy among those of other tabs. */
  copy: string;
  past: string[];
  future: string[];
  merge?: string;
  /** Someone else's change has been merged into it. */
  joined?: boolean;
}

const read = <Value>(storage: Storage, key: string) => JSON.parse(storage.getItem(key) ?? "null") as Value | null;

function restore(key: string, base: Base): Work {
  const copy = `${key}#${Math.random().toString(36).slice(2)}`;
  return { base, source: base.source, copy, ...read<Kept>(sessionStorage, key), past: [], future: [] };
}

const changedOnly = (scripts: Scripts): Scripts =>
  Object.fromEntries(Object.entries(scripts).filter(([, { base, source, merged }]) => source !== base || merged));

/** follow gives the work on top of what the server now has, or nothing if that takes a choice or changes nothing. */
function follow(work: Work, onServer: Base): Work | undefined {
  const { base, source } = work;
  if (onServer.revision === 0) return base.revision === 0 ? undefined : { ...work, base: onServer };
  if (onServer.revision <= base.revision) return undefined;
  const merged = mergeCleanly(base.source, source, onServer.source);
  if (merged === undefined) return undefined;
  if (merged === source) return { ...work, base: onServer };
  // An undo must not take back the other's change.
  return { copy: work.copy, base: onServer, source: merged, past: [], future: [], joined: source !== base.source };
}

/** useWork holds the text being edited, with its history. The tab keeps it until it is saved, and the browser a copy in case the tab is closed. */
export function useWork(key: string, onServer: Base) {
  const [work, setWork] = useState(() => restore(key, onServer));
  const [typed, setScripts] = useState(() => read<Kept>(sessionStorage, key)?.scripts ?? {});
  const scripts = useMemo(() => changedOnly(typed), [typed]);
  // Until a save is answered, its text on the server would pass for a colleague's, and take back an undo.
  const [saves, setSaves] = useState(0);
  const followed = saves === 0 ? follow(work, onServer) : undefined;
  if (followed) setWork(followed);
  const { base, source, copy, past, future } = work;
  const unsaved = source !== base.source || Object.keys(scripts).length > 0;
  useEffect(() => {
    const kept = JSON.stringify({ base: { source: base.source, revision: base.revision }, source, scripts, copy });
    for (const [storage, name] of [[sessionStorage, key] as const, [localStorage, copy] as const])
      if (unsaved) storage.setItem(name, kept);
      else storage.removeItem(name);
  }, [key, copy, base, source, scripts, unsaved]);
  const [others, setOthers] = useState(() =>
    Object.keys(localStorage).filter((name) => name !== copy && name.split("#")[0] === key),
  );
  const forget = (name: string) => {
    localStorage.removeItem(name);
    setOthers(others.filter((other) => other !== name));
  };
  return {
    base,
    source,
    scripts,
    unsaved,
    joined: unsaved && work.joined,
    /** The server has changed the very lines that are being edited. */
    conflict: saves === 0 && !followed && onServer.revision > base.revision,
    /** The unsaved work of other tabs, open or closed. */
    others: others.flatMap((name) => {
      const kept = read<Kept>(localStorage, name);
      if (!kept || (kept.source === source && Object.keys(kept.scripts ?? {}).length === 0)) return [];
      const take = () => {
        setWork({ base: kept.base, source: kept.source, copy, past: [], future: [] });
        setScripts(kept.scripts ?? {});
        forget(name);
      };
      return [{ name, ...kept, take, forget: () => forget(name) }];
    }),
    /** Changes in a row with the same merge key, as in typing, are undone together. */
    set: (next: string, merge?: string) =>
      setWork((w) => ({
        ...w,
        source: next,
        merge,
        future: [],
        past: merge && merge === w.merge ? w.past : [...w.past.slice(-99), w.source],
      })),
    saving: <Answer>(save: () => Promise<Answer>) => {
      setSaves((n) => n + 1);
      return save().finally(() => setSaves((n) => n - 1));
    },
    /** saved notes what the server has made of a text that was sent. More may have been typed since. */
    saved: (sent: string, stored: Base) =>
      setWork((w) => {
        if (stored.revision <= w.base.revision) return w;
        const from = { ...w, base: { source: sent, revision: w.base.revision }, joined: false };
        return follow(from, stored) ?? from;
      }),
    setScript: (path: string, script: Scripts[string]) =>
      setScripts((all) => ({ ...all, [path]: { ...all[path], ...script } })),
    savedScripts: (sent: Scripts) =>
      setScripts((all) => {
        const rebased = Object.entries(all).map(
          ([path, s]) => [path, sent[path] ? { base: sent[path].source, source: s.source } : s] as const,
        );
        return changedOnly(Object.fromEntries(rebased));
      }),
    discardScripts: () => setScripts({}),
    /** restart puts another text in place of the work and its history. */
    restart: (base: Base, source = base.source) => setWork({ base, source, copy, past: [], future: [] }),
    undo:
      past.length === 0
        ? undefined
        : () =>
            setWork({
              base,
              copy,
              source: past.at(-1) ?? source,
              past: past.slice(0, -1),
              future: [source, ...future],
            }),
    redo:
      future.length === 0
        ? undefined
        : () => setWork({ base, copy, source: future[0] ?? source, past: [...past, source], future: future.slice(1) }),
  };
}

export type Working = ReturnType<typeof useWork>;
