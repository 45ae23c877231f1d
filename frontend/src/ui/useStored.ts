import { useState } from "react";

/** useStored is state that outlives a reload but not the tab, since it may hold a password. */
export function useStored<Value>(key: string, initial: () => Value) {
  const store = (value: Value) => {
    if (value === null) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, JSON.stringify(value));
    return value;
  };
  const [value, set] = useState(
    () => (JSON.parse(sessionStorage.getItem(key) ?? "null") as Value | null) ?? store(initial()),
  );
  return [value, (next: Value) => set(store(next))] as const;
}
