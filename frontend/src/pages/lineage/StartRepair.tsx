import { Wrench } from "lucide-react";
import { useState } from "react";
import { api, useApi } from "../../api/client";
import { once } from "../../api/once";
import { t, type Text } from "../../i18n";
import { useKept } from "../../ui/dialogs";
import { Loaded, Notice } from "../../ui/feedback";
import { Opens } from "../../ui/buttons";
import { FormDialog } from "../../ui/Dialog";
import { Check, Input, type Answers } from "../../ui/forms";
import { go } from "../../ui/links";
import { Gaps, jobName } from "./Explanation";
import { Leftovers, Plan } from "./Plan";

/** A target is a table, or else all that is stale, in one project or in all. */
interface Target {
  dataset?: string;
  column?: string;
  date?: string;
  rebuild?: boolean;
  stale?: boolean;
  project?: string;
}

function Form({ date, rebuild, close, ...target }: Target & { close: () => void }) {
  const [choice, setChoice] = useState({ first: date, last: date, rebuild });
  const [include, setInclude] = useKept<string[]>("include", () => []);
  const body = { ...target, include, ...choice };
  const enabled = !!target.stale || (!!body.first && !!body.last);
  const plan = useApi("post", "/repairs/preview", { body }, { enabled });
  // A repair that runs nothing still records which tables are wrong.
  const marksOnly = !plan.data?.steps?.length && !!plan.data?.wrong?.length && !target.stale;
  const read = (a: Answers) =>
    setChoice({ first: a.optional("first"), last: a.optional("last"), rebuild: a.flag("rebuild") });
  const start = async () => {
    // The digest makes the server refuse any plan but the one on screen. It is no part of the subject, since a repair that began changes it.
    const { data } = await once(["repair", body], (header) =>
      api.POST("/repairs", { params: { header }, body: { ...body, digest: plan.data?.digest } }),
    );
    if (data) go(`/repairs/${data.id}`);
  };
  return (
    <FormDialog
      wide
      title={[t(target.stale ? "Repair all that is stale" : "Repair"), target.project ?? plan.data?.target.name]
        .filter(Boolean)
        .join(" · ")}
      verb={marksOnly ? "Mark them as stale" : "Run this plan"}
      act={start}
      close={close}
      onChange={read}
      blocked={!plan.data?.steps?.length && !marksOnly}
    >
      {!target.stale && (
        <>
          <div className="pairs">
            <Input label={t("First date")} name="first" type="date" required defaultValue={date} />
            <Input label={t("Last date")} name="last" type="date" required defaultValue={date} />
          </div>
          <Check label={t("Rebuild the table itself first")} name="rebuild" defaultChecked={rebuild} />
        </>
      )}
      {include.map((job) => (
        <Notice key={job} tone="busy">
          {t("Included: {0}", job)}{" "}
          <button type="button" onClick={() => setInclude(include.filter((other) => other !== job))}>
            {t("Leave it out")}
          </button>
        </Notice>
      ))}
      {enabled && (
        <Loaded query={plan}>
          {(shown) => (
            <>
              <Leftovers {...shown} include={(job) => setInclude([...new Set([...include, jobName(job)])])} />
              <Gaps gaps={shown.unknown} />
              <Plan steps={shown.steps} />
            </>
          )}
        </Loaded>
      )}
    </FormDialog>
  );
}

/** Undated opens on the date that Why shows, which is the one that went wrong if any did. */
function Undated({ dataset, ...form }: Target & { dataset: string; close: () => void }) {
  const why = useApi("get", "/lineage/why", { params: { query: { dataset } } });
  return !why.isPending && <Form {...form} dataset={dataset} date={why.data?.date} />;
}

export function StartRepair({ label = "Repair", ...target }: Target & { label?: Text }) {
  const { dataset, date } = target;
  return (
    <Opens label={label} icon={Wrench} kind="primary">
      {(close) =>
        dataset && !date ? <Undated {...target} dataset={dataset} close={close} /> : <Form {...target} close={close} />
      }
    </Opens>
  );
}
