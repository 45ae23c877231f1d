import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleSlash,
  CircleX,
  Clock,
  History,
  Hourglass,
  LoaderCircle,
  ShieldX,
  SkipForward,
  TriangleAlert,
  type LucideIcon,
} from "lucide-react";
import { t, type Text } from "../i18n";

const states: Record<string, [Text, LucideIcon, tone: string]> = {
  pending: ["Pending", CircleDashed, "idle"],
  queued: ["Queued", Clock, "idle"],
  waiting: ["Waiting", Hourglass, "warn"],
  running: ["Running", LoaderCircle, "busy"],
  paused: ["Paused", CirclePause, "warn"],
  cancelling: ["Cancelling", CircleSlash, "warn"],
  succeeded: ["Succeeded", CircleCheck, "good"],
  failed: ["Failed", CircleX, "bad"],
  upstream_failed: ["Upstream failed", TriangleAlert, "warn"],
  incomplete: ["Incomplete", TriangleAlert, "bad"],
  skipped: ["Skipped", SkipForward, "idle"],
  cancelled: ["Cancelled", Ban, "idle"],
  ready: ["Ready", CircleCheck, "good"],
  missing: ["Missing", CircleDashed, "bad"],
  building: ["Building", LoaderCircle, "busy"],
  rejected: ["Rejected", ShieldX, "bad"],
  stale: ["Stale", History, "warn"],
  disabled: ["Disabled", CircleMinus, "idle"],
};

export const stateName = (state: string) => (states[state] ? t(states[state][0]) : state);
export const toneOf = (state: string) => states[state]?.[2] ?? "idle";

/** Each state has a shape of its own, so that none is told by colour alone. */
export function StateIcon({ state }: { state: string }) {
  const Icon = states[state]?.[1] ?? CircleDashed;
  return <Icon className={`state-icon ${toneOf(state)}`} role="img" aria-label={stateName(state)} />;
}

export function State({ state }: { state: string }) {
  const Icon = states[state]?.[1] ?? CircleDashed;
  return (
    <span className={`badge ${toneOf(state)}`}>
      <Icon aria-hidden />
      {stateName(state)}
    </span>
  );
}

/** Counts tells how many runs or items are in each state. */
export function Counts({ counts }: { counts: Record<string, number> }) {
  return (
    <span className="row">
      {Object.entries(counts).map(([state, n]) => (
        <span key={state} className="tight" title={stateName(state)}>
          <StateIcon state={state} />
          {n}
        </span>
      ))}
    </span>
  );
}
