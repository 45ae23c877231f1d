import { useEffect, useState } from "react";

/** useSettled gives a value once it has stopped changing. */
export function useSettled<Value>(value: Value) {
  const [settled, settle] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => settle(value), 500);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
