import type { Schema } from "../../api/client";
import { t } from "../../i18n";
import { StateIcon } from "../../ui/State";

type Dataset = Schema["DatasetState"];

export const checksOf = (d: Dataset) => d.quality?.flatMap((q) => q.results ?? []) ?? [];

export function Quality({ dataset }: { dataset: Dataset }) {
  const checks = checksOf(dataset);
  const passed = checks.filter((c) => c.passed).length;
  return (
    checks.length > 0 && (
      <span className="tight">
        <StateIcon state={passed === checks.length ? "succeeded" : "failed"} />
        {t("{0} of {1} checks passed", passed, checks.length)}
      </span>
    )
  );
}
