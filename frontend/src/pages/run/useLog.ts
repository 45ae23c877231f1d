import { useEffect, useState } from "react";
import { api, isOutage } from "../../api/client";

export interface LogAddress {
  id: string;
  task: string;
  item?: number;
  attempt: number;
}

/** readLog yields a log from an offset to its end, or with follow until its attempt ends. */
export async function* readLog(
  { id, task, item, attempt }: LogAddress,
  offset: number,
  follow: boolean,
  signal?: AbortSignal,
) {
  const decoder = new TextDecoder();
  for (let first = true; !signal?.aborted;) {
    try {
      const query = { item, attempt, offset, follow: follow && !first };
      const {
        data = new ArrayBuffer(0),
        response: { headers },
      } = await api.GET("/runs/{id}/tasks/{task}/log", {
        params: { path: { id, task }, query },
        parseAs: "arrayBuffer",
        signal,
      });
      const [next, size] = [Number(headers.get("Tideway-Next")), Number(headers.get("Tideway-Size"))];
      const done = next >= size && (!follow || headers.get("Tideway-Ended") === "true");
      yield { data, text: decoder.decode(data, { stream: !done }), from: next - data.byteLength, size, done };
      if (done) return;
      offset = next;
      first = false;
    } catch (error) {
      if (!isOutage(error)) throw error;
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

// eslint-disable-next-line no-control-regex -- a terminal's colour codes begin with ESC
const withoutColours = (text: string) => text.replace(/\x1b\[[\d;]*[A-Za-z]/g, "");

interface Shown {
  text: string;
  cut: boolean;
  done: boolean;
  error?: unknown;
}

/** useLog follows the end of a log or, given a search, gathers the numbered lines of all of it that match. It keeps at most windowSize characters. */
export function useLog({ id, task, item, attempt }: LogAddress, search: string, windowSize: number) {
  const [shown, setShown] = useState<Shown>({ text: "", cut: false, done: false });
  useEffect(() => {
    const address = { id, task, item, attempt };
    const stop = new AbortController();
    const show = (next: Shown) => stop.signal.aborted || setShown({ ...next, text: withoutColours(next.text) });
    async function tail() {
      let text = "";
      let cut: boolean | undefined;
      for await (const part of readLog(address, -windowSize, true, stop.signal)) {
        text += part.text;
        cut = (cut ?? part.from > 0) || text.length > windowSize;
        text = text.slice(-windowSize);
        // The first line may have lost its beginning.
        show({ text: cut ? text.replace(/^.{0,1000}\n/, "") : text, cut, done: part.done });
      }
    }
    async function find() {
      const wanted = search.toLowerCase();
      let [text, rest, number] = ["", "", 0];
      for await (const part of readLog(address, 0, true, stop.signal)) {
        const lines = (rest + part.text).split("\n");
        rest = part.done ? "" : (lines.pop() ?? "");
        for (const line of lines) {
          number++;
          if (line.toLowerCase().includes(wanted)) text += `${number}: ${line}\n`;
        }
        const cut = text.length > windowSize;
        show({ text: text.slice(0, windowSize), cut, done: part.done || cut });
        if (cut) return;
      }
    }
    (search ? find() : tail()).catch((error: unknown) => show({ text: "", cut: false, done: true, error }));
    return () => stop.abort();
  }, [id, task, item, attempt, search, windowSize]);
  return shown;
}
