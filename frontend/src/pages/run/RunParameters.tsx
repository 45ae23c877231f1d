import { useApi, type Run } from "../../api/client";
import { t } from "../../i18n";
import { useKept } from "../../ui/dialogs";
import { Loaded } from "../../ui/feedback";
import { Check } from "../../ui/forms";
import { Parameters } from "../launch/Parameters";

/** useOutline gives the parameters and the tasks of a run's version, or of the newest. */
export function useOutline({ project, pipeline, version }: Run, newest = false) {
  const query = newest ? {} : { version, draft: version === 0 };
  return useApi(
    "get",
    "/projects/{project}/pipelines/{name}/outline",
    { params: { path: { project, name: pipeline }, query } },
    { gcTime: 0 },
  );
}

/** RunParameters changes a run's parameters. One that has ended may also move to the newest version, and so to its parameters. */
export function RunParameters({ run }: { run: Run }) {
  const [latest, setLatest] = useKept("latest", () => false);
  const outline = useOutline(run, latest);
  return (
    <>
      {run.ended_at && (
        <Check
          label={t("Move to the newest version")}
          name="latest"
          checked={latest}
          onChange={(e) => setLatest(e.target.checked)}
        />
      )}
      <Loaded query={outline}>
        {({ params }) => !!params?.length && <Parameters params={params} given={run.launch.params} />}
      </Loaded>
    </>
  );
}
