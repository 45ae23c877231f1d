import { useApi, type Run } from "../../api/client";
import { t } from "../../i18n";
import { useKept } from "../../ui/dialogs";
import { Loaded, Notice } from "../../ui/feedback";
import { Check } from "../../ui/forms";
import { Values } from "../../ui/layout";
import { Parameters } from "../launch/Parameters";

/** Dropped shows the values that a run was given and that no parameter takes any more, and has the command drop them. */
function Dropped({ values }: { values: [string, unknown][] }) {
  return (
    values.length > 0 && (
      <Notice>
        {t("The newest version has no such parameter, so these values are dropped:")}
        <Values values={Object.fromEntries(values)} />
        {values.map(([name]) => (
          <input key={name} type="hidden" name="drop" value={name} />
        ))}
      </Notice>
    )
  );
}

/** RunParameters changes a run's parameters. One that has ended may also move to the newest version, and so to its parameters. */
export function RunParameters({ run, fixed }: { run: Run; fixed?: boolean }) {
  const [latest, setLatest] = useKept("latest", () => false);
  const own = useApi("get", "/runs/{id}/outline", { params: { path: { id: run.id } } }, { gcTime: 0 });
  const newest = useApi(
    "get",
    "/projects/{project}/pipelines/{name}/outline",
    { params: { path: { project: run.project, name: run.pipeline } } },
    { gcTime: 0, enabled: !!run.ended_at },
  );
  const given = run.launch.params ?? {};
  return (
    <>
      {run.ended_at && (latest || !newest.error) && (
        <Check
          label={t("Move to the newest version")}
          name="latest"
          checked={latest}
          onChange={(e) => setLatest(e.target.checked)}
        />
      )}
      <Loaded query={latest ? newest : own}>
        {({ params }) => {
          const dropped = Object.entries(given).filter(([name]) => !params?.some((p) => p.name === name));
          if (!params?.length && dropped.length === 0) return null;
          return fixed ? (
            <p className="muted">{t("The parameters have been approved, so only the approver can change them.")}</p>
          ) : (
            <>
              <Dropped values={dropped} />
              {!!params?.length && <Parameters params={params} given={given} />}
            </>
          );
        }}
      </Loaded>
    </>
  );
}
