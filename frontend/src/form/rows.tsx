// The buttons of a field that has a row for each entry.
import { Plus, X } from "lucide-react";
import { t, type Text } from "../i18n";

export function RemoveRow({ name, ...button }: { name: string; disabled?: boolean; onClick: () => void }) {
  return (
    <button type="button" className="plain" aria-label={t("Remove {0}", name)} {...button}>
      <X />
    </button>
  );
}

export function AddRow({ label = "Add", hint, onClick }: { label?: Text; hint?: string; onClick: () => void }) {
  return (
    <div className="row">
      <small className="grow">{hint}</small>
      <button type="button" onClick={onClick}>
        <Plus />
        {t(label)}
      </button>
    </div>
  );
}
