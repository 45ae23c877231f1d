import type { ReactNode } from "react";
import { t, type Text } from "../i18n";
import { Ask } from "../ui/buttons";
import { Notice } from "../ui/feedback";
import type { Answers } from "../ui/forms";
import { isOverlap, merge, settle, type Merged, type Overlap } from "./merge";

export interface Sides {
  base: string;
  mine: string;
  theirs: string;
}

const choices: Record<string, [Text, (overlap: Overlap) => string[]]> = {
  mine: ["Keep mine", (o) => o.mine],
  theirs: ["Take theirs", (o) => o.theirs],
  both: ["Keep both", (o) => [...o.theirs, ...o.mine]],
};

/** A choice is for these very lines, and must not pass to others if the text changes again. */
const nameOf = (overlap: Overlap, at: number) => JSON.stringify([at, overlap]);

const chosenText = (merged: Merged, a: Answers) =>
  settle(merged, (overlap, at) => choices[a.text(nameOf(overlap, at))]?.[1](overlap) ?? overlap.mine);

/** Overlaps asks which lines to keep wherever both sides have changed the same. */
function Overlaps({ merged }: { merged: Merged }) {
  return merged.map((piece, at) => {
    if (!isOverlap(piece)) return null;
    const above = merged.slice(0, at).flatMap((before) => (isOverlap(before) ? before.mine : before));
    return (
      <fieldset key={nameOf(piece, at)} className="overlap">
        <legend>{t("Line {0}", above.length + 1)}</legend>
        {above.length > 0 && <pre className="muted">{above.slice(-3).join("\n")}</pre>}
        {Object.entries(choices).map(([choice, [label, linesOf]]) => (
          <div key={choice}>
            <label className="check">
              <input type="radio" name={nameOf(piece, at)} value={choice} required />
              {t(label)}
            </label>
            <pre className="code">{linesOf(piece).join("\n") || t("(no lines)")}</pre>
          </div>
        ))}
      </fieldset>
    );
  });
}

interface Merging {
  label: Text;
  merged: Merged;
  choose: (text: string) => unknown;
  /** What is shown if there is nothing to choose. */
  children?: ReactNode;
}

/** Merge is a button whose dialog settles a merge. */
export function Merge({ label, merged, choose, children }: Merging) {
  return (
    <Ask wide label={label} verb="Merge" act={async (a) => choose(chosenText(merged, a))}>
      {merged.some(isOverlap) ? <Overlaps merged={merged} /> : children}
    </Ask>
  );
}

/** Conflict says that a colleague has changed the lines that are being edited. The rest of both changes is kept. */
export function Conflict({ base, mine, theirs, choose }: Sides & { choose: (text: string) => void }) {
  const merged = merge(base, mine, theirs);
  return (
    <Notice>
      <div className="row">
        {t("Someone else has changed the same lines. Nothing is saved until you choose.")}
        <Merge label="Compare" merged={merged} choose={choose} />
      </div>
    </Notice>
  );
}
