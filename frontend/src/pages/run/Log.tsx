import { Download } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { t } from "../../i18n";
import { Failure } from "../../ui/feedback";
import { Act } from "../../ui/buttons";
import { useView } from "../../ui/links";
import { StateIcon } from "../../ui/State";
import { useSettled } from "../../ui/useSettled";
import { readLog, useLog, type LogAddress } from "./useLog";

/** Little of a log is on screen at first, so that one of any size opens at once. */
const [firstSize, mostSize] = [64 << 10, 4 << 20];

async function download(address: LogAddress) {
  // The bytes, since a log need not be UTF-8.
  const parts: ArrayBuffer[] = [];
  for await (const { data } of readLog(address, 0, false)) parts.push(data);
  const href = URL.createObjectURL(new Blob(parts));
  Object.assign(document.createElement("a"), { href, download: `${address.task}.${address.attempt}.log` }).click();
  URL.revokeObjectURL(href);
}

export function Log(address: LogAddress) {
  const [{ find = "" }, change] = useView();
  const search = useSettled(find);
  const [size, setSize] = useState(firstSize);
  const { text, cut, done, error } = useLog(address, search, size);
  const view = useRef<HTMLPreElement>(null);
  // The view follows new lines until the reader scrolls up.
  const atEnd = useRef(true);
  useEffect(() => {
    if (atEnd.current && !search) view.current?.scrollTo(0, view.current.scrollHeight);
  }, [text, search]);
  return (
    <div className="log">
      <div className="row">
        <span className="muted">{t("Attempt {0}", address.attempt)}</span>
        {!done && <StateIcon state="running" />}
        <input
          type="search"
          aria-label={t("Search the log")}
          placeholder={t("Search the log")}
          value={find}
          onChange={(e) => change({ task: address.task, find: e.target.value })}
        />
        <Act label="Download" icon={Download} act={() => download(address)} />
        {cut && (
          <small>
            {t(
              search
                ? "Only the first matches are shown."
                : "Only the end is shown. Search and download cover all of it.",
            )}
            {size < mostSize && (
              <>
                {" "}
                <button className="link" onClick={() => setSize(4 * size)}>
                  {t("Show more")}
                </button>
              </>
            )}
          </small>
        )}
      </div>
      <Failure error={error} />
      <pre
        ref={view}
        role="log"
        aria-live="off"
        tabIndex={0}
        onScroll={({ currentTarget: e }) => (atEnd.current = e.scrollHeight - e.scrollTop - e.clientHeight < 40)}
      >
        {text || (done && <span className="muted">{t(search ? "Nothing matches." : "The log is empty.")}</span>)}
      </pre>
    </div>
  );
}
