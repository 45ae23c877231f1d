import { diffComm } from "node-diff3";
import { Diff } from "../ui/layout";

/** Comparison shows the lines that would go, and come, if one text replaced another. */
export function Comparison({ from, to }: { from: string; to: string }) {
  const marked = (mark: string, lines: string[] = []) => lines.map((line) => mark + line);
  const lines = diffComm(from.trimEnd().split("\n"), to.trimEnd().split("\n")).flatMap((part) => [
    ...marked(" ", part.common),
    ...marked("-", part.buffer1),
    ...marked("+", part.buffer2),
  ]);
  return <Diff text={lines.join("\n")} />;
}
