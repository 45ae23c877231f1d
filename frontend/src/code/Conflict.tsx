import { t } from "../i18n";
import { Notice } from "../ui/feedback";
import { Opens } from "../ui/buttons";
import { Dialog } from "../ui/Dialog";
import { Comparison } from "./Comparison";

/** Conflict shows a colleague's change to a text that is being edited, and asks which to keep. */
export function Conflict({ theirs, mine, choose }: { theirs: string; mine: string; choose: (text: string) => void }) {
  return (
    <Notice>
      <div className="row">
        {t("Someone else has changed this file. Nothing is saved until you choose.")}
        <Opens label="Compare">
          {(close) => (
            <Dialog wide title={t("From theirs (−) to yours (+)")} close={close}>
              <div className="stack">
                <Comparison from={theirs} to={mine} />
              </div>
            </Dialog>
          )}
        </Opens>
        <button onClick={() => choose(theirs)}>{t("Take theirs")}</button>
        <button onClick={() => choose(mine)}>{t("Keep mine")}</button>
      </div>
    </Notice>
  );
}
