import { language } from "../i18n";

export interface Span {
  started_at: string | null;
  ended_at: string | null;
}

/** elapsed is in milliseconds, up to now if the span is still open. */
export const elapsed = (s: Span) =>
  s.started_at ? Math.max(0, (s.ended_at ? Date.parse(s.ended_at) : Date.now()) - Date.parse(s.started_at)) : 0;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60 ? `${minutes}m ${Math.floor(ms / 1000) % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export const took = (s: Span) => (s.started_at ? duration(elapsed(s)) : "");

const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });
const units = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function fromNow(instant: string): string {
  const seconds = (Date.parse(instant) - Date.now()) / 1000;
  const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
  return relative.format(Math.trunc(seconds / size), unit);
}

const clock = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
export const exactly = (instant: string) => clock.format(new Date(instant));

/** asText shows a parameter or an output. */
export const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

export const matches = (search: string | undefined, ...texts: (string | undefined)[]) =>
  texts
    .join(" ")
    .toLowerCase()
    .includes((search ?? "").trim().toLowerCase());

/** The week runs from Monday, and Sunday is 0. */
export const week = [1, 2, 3, 4, 5, 6, 0];

/** 1 January 2023 was a Sunday. */
export const weekdayName = (day: number, weekday: "short" | "narrow" = "short") =>
  new Date(2023, 0, 1 + day).toLocaleDateString(language, { weekday });

/** inZone shows an instant on the clock that it is written in, where exactly uses the reader's. */
export function inZone(instant: string) {
  const date = instant.slice(0, 10);
  const offset = /[+-]\d\d:\d\d$/.exec(instant)?.[0] ?? "";
  return `${date} ${instant.slice(11, 19)} UTC${offset} ${weekdayName(new Date(date).getUTCDay())}`;
}

/** spanOf shows a range of dates, or the one date that it has. */
export const spanOf = ({ first = "", last = "" }: { first?: string; last?: string }) =>
  first === last ? first : `${first} – ${last}`;
