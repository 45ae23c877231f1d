import type { ComponentType } from "react";
import { useCaller, type Role } from "../../api/caller";
import { useApi } from "../../api/client";
import { t, type Text } from "../../i18n";
import { Loaded } from "../../ui/feedback";
import { Page, Tabs } from "../../ui/layout";
import { useView } from "../../ui/links";
import { Account } from "./Account";
import { Alerts } from "./Alerts";
import { Audit } from "./Audit";
import { BusinessDates } from "./BusinessDates";
import { Calendars } from "./Calendars";
import { Connections } from "./Connections";
import { Environments } from "./Environments";
import { Files } from "./Files";
import { Grants } from "./Grants";
import { Import } from "./Import";
import { Members } from "./Members";
import { Pools } from "./Pools";
import { Repositories } from "./Repositories";
import { Resources } from "./Resources";
import { Schedules } from "./Schedules";
import { Secrets } from "./Secrets";
import { Shared } from "./Shared";
import { Trust } from "./Trust";
import { Users } from "./Users";
import { Workers } from "./Workers";
import type { InProject } from "./parts";

type Section = [label: Text, view: ComponentType<InProject>, needs?: Role | "administrator"];

const ofProject: Record<string, Section> = {
  connections: ["Connections", Connections],
  secrets: ["Secrets", Secrets],
  pools: ["Pools", Pools],
  environments: ["Environments", Environments],
  schedules: ["Schedules", Schedules],
  calendars: ["Calendars", Calendars],
  dates: ["Business dates", BusinessDates],
  alerts: ["Alerts", Alerts],
  resources: ["Resources", Resources],
  repositories: ["Repositories", Repositories],
  files: ["Files", Files],
  members: ["Members", Members],
  grants: ["Grants", Grants],
  trust: ["Trust", Trust],
  trail: ["Project audit", Audit, "owner"],
};

const ofServer: Record<string, Section> = {
  account: ["Account and tokens", Account],
  workers: ["Workers", Workers],
  users: ["People", Users, "administrator"],
  shared: ["Shared objects", Shared, "administrator"],
  audit: ["Audit trail", () => <Audit />, "administrator"],
  import: ["Import", Import, "editor"],
};

export default function Settings() {
  const [view, change] = useView();
  const { admin, may } = useCaller();
  const projects = useApi("get", "/projects");
  const names = projects.data?.items?.map((p) => p.name) ?? [];
  const project = names.find((name) => name === view.project) ?? names[0] ?? "";
  const open = (sections: Record<string, Section>, within?: string) =>
    Object.entries(sections).filter(
      ([, [, , needs]]) => !needs || (needs === "administrator" ? admin : may(needs, within)),
    );
  const [here, everywhere] = [project ? open(ofProject, project) : [], open(ofServer)];
  const [tab = "", [, View] = []] =
    [...here, ...everywhere].find(([key]) => key === view.tab) ?? here[0] ?? everywhere[0] ?? [];
  const tabs = (sections: typeof here) => (
    <Tabs
      tabs={Object.fromEntries(sections.map(([key, [label]]) => [key, label]))}
      current={tab}
      choose={(tab) => change({ tab, file: undefined, actor: undefined }, false)}
    />
  );
  return (
    <Page title={t("Settings")}>
      <Loaded query={projects}>
        {() => (
          <div className="settings">
            <div>
              {project && (
                <>
                  <h3>{t("Project")}</h3>
                  <select
                    aria-label={t("Project")}
                    value={project}
                    onChange={(e) => change({ project: e.target.value, file: undefined })}
                  >
                    {names.map((name) => (
                      <option key={name}>{name}</option>
                    ))}
                  </select>
                  {tabs(here)}
                </>
              )}
              <h3>{t("Server")}</h3>
              {tabs(everywhere)}
            </div>
            <div className="stack">{View && <View key={tab in ofProject ? project : tab} project={project} />}</div>
          </div>
        )}
      </Loaded>
    </Page>
  );
}
