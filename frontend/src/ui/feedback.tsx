import { Info, LoaderCircle, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { isOutage, Refusal, type Schema } from "../api/client";
import { t } from "../i18n";

export function Loading() {
  return (
    <p className="empty" role="status">
      <LoaderCircle className="state-icon busy" /> {t("Loading…")}
    </p>
  );
}

export function Empty({ children }: { children: ReactNode }) {
  return <div className="empty">{children}</div>;
}

export function Notice({ tone = "warn", children }: { tone?: "warn" | "bad" | "good" | "busy"; children: ReactNode }) {
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {tone === "warn" || tone === "bad" ? <TriangleAlert /> : <Info />}
      <div>{children}</div>
    </div>
  );
}

export function Diagnostics({ list }: { list?: Schema["Diagnostic"][] | null }) {
  return list?.map((d, i) => (
    <Notice key={i} tone={d.severity === "error" ? "bad" : "warn"}>
      <code>
        {d.file}:{d.line}:{d.column}
      </code>{" "}
      {d.message}
    </Notice>
  ));
}

export function Failure({ error }: { error: unknown }) {
  if (!error) return null;
  if (error instanceof Refusal && error.problem?.diagnostics?.length)
    return <Diagnostics list={error.problem.diagnostics} />;
  return (
    <Notice tone="bad">
      {isOutage(error) && !(error instanceof Refusal)
        ? t("The server cannot be reached.")
        : error instanceof Error
          ? error.message
          : String(error)}
    </Notice>
  );
}

/** Loaded shows a query's data, or else why there is none yet. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: { data: Data | undefined; error: unknown };
  children: (data: Data) => ReactNode;
}) {
  if (query.error) return <Failure error={query.error} />;
  return query.data === undefined ? <Loading /> : children(query.data);
}
