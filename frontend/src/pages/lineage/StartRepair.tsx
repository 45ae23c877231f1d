import { Wrench } from "lucide-react";
import { useState } from "react";
import { api, useApi } from "../../api/client";
import { t } from "../../i18n";
import { useKept } from "../../ui/dialogs";
import { Loaded, Notice } from "../../ui/feedback";
import { Opens } from "../../ui/buttons";
import { FormDialog } from "../../ui/Dialog";
import { Check, Input, type Answers } from "../../ui/forms";
import { go } from "../../ui/links";
import { Gaps, jobName } from "./Explanation";
import { Leftovers, Plan } from "./Plan";

interface Target {
  dataset: string;
  column?: string;
  date?: string;
}

function Form({ dataset, column, date, close }: Target & { close: () => void }) {
  const [choice, setChoice] = useState({ first: date, last: date, rebuild: false });
  const [include, setInclude] = useKept<string[]>("include", () => []);
  const body = { dataset, column, include, ...choice };
  const enabled = !!body.first && !!body.last;
  const plan = useApi("post", "/repairs/preview", { body }, { enabled });
  const read = (a: Answers) =>
    setChoice({ first: a.optional("first"), last: a.optional("last"), rebuild: a.flag("rebuild") });
  const start = async () => {
    // The digest makes the server refuse any plan but the one on screen.
    const { data } = await api.POST("/repairs", { body: { ...body, digest: plan.data?.digest } });
    if (data) go(`/repairs/${data.id}`);
  };
  return (
    <FormDialog
      wide
      title={t("Repair")}
      verb="Run this plan"
      act={start}
      close={close}
      onChange={read}
      blocked={!plan.data?.steps?.length && !plan.data?.wrong?.length}
    >
      <div className="pairs">
        <Input label={t("First date")} name="first" type="date" required defaultValue={date} />
        <Input label={t("Last date")} name="last" type="date" required defaultValue={date} />
      </div>
      <Check label={t("Rebuild the table itself first")} name="rebuild" />
      {enabled && (
        <Loaded query={plan}>
          {({ steps, held, wrong, notes, unknown }) => (
            <>
              <Plan steps={steps} />
              {held?.map((h, i) => (
                <Notice key={i}>
                  {t("Left out: {0}", jobName(h.job))} ({h.reason}){" "}
                  {h.nameable && (
                    <button type="button" onClick={() => setInclude([...include, jobName(h.job)])}>
                      {t("Include it")}
                    </button>
                  )}
                </Notice>
              ))}
              <Leftovers wrong={wrong} notes={notes} />
              <Gaps gaps={unknown} />
            </>
          )}
        </Loaded>
      )}
    </FormDialog>
  );
}

export function StartRepair(target: Target) {
  return (
    <Opens label="Repair" icon={Wrench} kind="primary">
      {(close) => <Form {...target} close={close} />}
    </Opens>
  );
}
