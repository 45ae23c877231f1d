import { useState } from "react";
import { useApi } from "../../api/client";
import { t } from "../../i18n";
import { Check, Input, type Answers } from "../../ui/forms";

export const newProjectOf = (a: Answers) => ({ new_project: a.flag("new_project") || undefined });

/** ProjectName asks for a project. One that the user does not know of has to be confirmed, since it is more likely mistyped than new. */
export function ProjectName({ label, required, but }: { label: string; required?: boolean; but?: string }) {
  const known = useApi("get", "/projects").data?.items?.map((p) => p.name);
  const [name, setName] = useState("");
  return (
    <>
      <Input
        label={label}
        name="project"
        required={required}
        suggestions={known?.filter((p) => p !== but)}
        onChange={(e) => setName(e.target.value)}
      />
      {name && known && !known.includes(name) && (
        <Check
          label={t("I mean {0}, though it is none of my projects or is yet to be published", name)}
          name="new_project"
          required
        />
      )}
    </>
  );
}
