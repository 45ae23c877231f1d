import { useState, type ReactNode } from "react";
import { t } from "../i18n";
import { Check } from "./forms";

/** Masked hides what is typed into a field until the user asks to see it. Shown or not, the tab does not keep it. */
export function Masked({ children }: { children: (className: string) => ReactNode }) {
  const [shown, show] = useState(false);
  return (
    <div className="stack close">
      {children(shown ? "masked shown" : "masked")}
      <Check label={t("Show what is typed")} checked={shown} onChange={(e) => show(e.target.checked)} />
    </div>
  );
}
