import { useAction } from "../../api/client";
import { t } from "../../i18n";
import { Failure, Notice } from "../../ui/feedback";
import { Ask, Input, type Answers } from "../../ui/forms";

export interface InProject {
  project: string;
}

/** Name is the name in a form that adds or changes. The API does both with one call, so adding refuses a name in use. */
export function Name({ label, name, of, taken }: { label: string; name: string; of?: string; taken?: string[] }) {
  return (
    <Input
      label={label}
      name={name}
      required
      defaultValue={of}
      readOnly={!!of}
      onChange={({ target }) => target.setCustomValidity(taken?.includes(target.value) ? t("That name is taken.") : "")}
    />
  );
}

export function Remove({ name, act }: { name: string; act: () => Promise<unknown> }) {
  return (
    <Ask label={t("Remove")} kind="danger" act={act}>
      {t("Remove {0}? This cannot be undone.", name)}
    </Ask>
  );
}

/** Test is a button whose outcome stays beside it. */
export function Test({ run }: { run: () => Promise<string> }) {
  const test = useAction(run);
  return (
    <div className="row">
      <button type="button" disabled={test.isPending} onClick={() => test.mutate()}>
        {t("Test")}
      </button>
      <Failure error={test.error} />
      {test.data && <Notice tone="good">{test.data}</Notice>}
    </div>
  );
}

/** asBytes sends the chosen file as it is, in place of JSON. */
export const asBytes = (a: Answers) => ({
  body: "",
  bodySerializer: () => a.data.get("file"),
  headers: { "Content-Type": "application/octet-stream" },
});
export const fileName = (a: Answers) => (a.data.get("file") as File).name;
