import { Fragment, useState, type KeyboardEvent, type ReactNode } from "react";
import { t, type Text } from "../i18n";
import { asText, exactly, fromNow } from "./format";

export function Page({
  title,
  above,
  beside,
  actions,
  fill,
  children,
}: {
  title: string;
  above?: ReactNode;
  beside?: ReactNode;
  actions?: ReactNode;
  fill?: boolean;
  children: ReactNode;
}) {
  return (
    <div className={fill ? "page fill" : "page"}>
      <title>{`${title} · Tideway`}</title>
      <header>
        <div>
          {above && <div className="muted">{above}</div>}
          <div className="row">
            <h1>{title}</h1>
            {beside}
          </div>
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Card({
  title,
  about,
  actions,
  children,
}: {
  title?: string;
  about?: string;
  actions?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="card" aria-label={title}>
      {title && (
        <header>
          <div>
            <h2>{title}</h2>
            {about && <small>{about}</small>}
          </div>
          <div className="row">{actions}</div>
        </header>
      )}
      {children}
    </section>
  );
}

function moveAmongTabs({ key, target }: KeyboardEvent) {
  const { previousElementSibling: before, nextElementSibling: after } = target as HTMLElement;
  const next = { ArrowLeft: before, ArrowUp: before, ArrowRight: after, ArrowDown: after }[key];
  if (next instanceof HTMLElement) next.focus();
}

export function Tabs({
  tabs,
  current,
  choose,
}: {
  tabs: Record<string, Text | false>;
  current: string;
  choose: (tab: string) => void;
}) {
  return (
    <div className="tabs" role="tablist" onKeyDown={moveAmongTabs}>
      {Object.entries(tabs).map(
        ([tab, label]) =>
          label && (
            <button key={tab} type="button" role="tab" aria-selected={tab === current} onClick={() => choose(tab)}>
              {t(label)}
            </button>
          ),
      )}
    </div>
  );
}

export function Facts({ facts }: { facts: [string, ReactNode][] }) {
  return (
    <dl className="facts">
      {facts.map(
        ([name, value]) =>
          !!value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Values({ values }: { values?: Record<string, unknown> | null }) {
  const entries = Object.entries(values ?? {});
  if (entries.length === 0) return <p className="muted">{t("None")}</p>;
  return (
    <dl className="values">
      {entries.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{asText(value)}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

/** Clipped is text on one line, which shows whole under the pointer. */
export function Clipped({ text, as: Tag = "span" }: { text?: string; as?: "span" | "code" }) {
  return (
    <Tag className="clip" title={text}>
      {text}
    </Tag>
  );
}

export function When({ at }: { at?: string | null }) {
  return (
    at && (
      <time dateTime={at} title={exactly(at)}>
        {fromNow(at)}
      </time>
    )
  );
}

export function Diff({ text }: { text: string }) {
  if (!text) return <p className="muted">{t("No differences.")}</p>;
  const tones: Record<string, string> = { "+": "good", "-": "bad", "@": "busy" };
  const lines = text.split("\n");
  // A removed comment of SQL begins with three dashes too.
  const opens = (i: number) => lines[i]?.startsWith("--- ") && lines[i + 1]?.startsWith("+++ ");
  const namesFile = (i: number) => opens(i) || opens(i - 1);
  return (
    <pre className="diff">
      {lines.map((line, i) => (
        <div key={i} className={namesFile(i) ? "muted" : tones[line.charAt(0)]}>
          {line}
        </div>
      ))}
    </pre>
  );
}

/** Fold makes its content only once it is opened, since a schema may hold itself. */
export function Fold({
  label,
  hint,
  group,
  open = false,
  children,
}: {
  label: ReactNode;
  hint?: string;
  group?: boolean;
  open?: boolean;
  children: ReactNode;
}) {
  const [shown, show] = useState(open);
  return (
    <details className={group ? "group" : undefined} open={shown} onToggle={(e) => show(e.currentTarget.open)}>
      <summary>
        {label} {hint && <small>{hint}</small>}
      </summary>
      {shown && <div className="stack">{children}</div>}
    </details>
  );
}
