import { Grid3x3, House, Languages, ListChecks, LogOut, Network, Settings, SunMoon, Workflow } from "lucide-react";
import { Link, useLocation } from "wouter";
import { useCaller } from "../api/caller";
import { api } from "../api/client";
import { language, switchLanguage, t } from "../i18n";
import { Act } from "../ui/buttons";
import logo from "./logo.svg";

const places = [
  ["/", "Home", House, /^\/$/],
  ["/pipelines", "Pipelines", Workflow, /^\/pipelines/],
  ["/runs", "Runs", ListChecks, /^\/(runs|backfills|repairs)/],
  ["/data", "Data", Grid3x3, /^\/data/],
  ["/lineage", "Lineage", Network, /^\/lineage/],
  ["/settings", "Settings", Settings, /^\/settings/],
] as const;

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

async function signOut() {
  await api.POST("/auth/sign-out");
  sessionStorage.clear();
  location.assign("/");
}

export function Brand() {
  return (
    <div className="brand">
      <img src={logo} alt="" />
      Tideway
    </div>
  );
}

export function Preferences() {
  return (
    <>
      <button type="button" className="plain" onClick={switchTheme}>
        <SunMoon />
        {t("Light or dark")}
      </button>
      <button type="button" className="plain" onClick={switchLanguage}>
        <Languages />
        {language === "en" ? "简体中文" : "English"}
      </button>
    </>
  );
}

export function Navigation() {
  const [path] = useLocation();
  return (
    <nav>
      <Brand />
      {places.map(([href, label, Icon, within]) => (
        <Link key={href} href={href} aria-current={within.test(path) ? "page" : undefined}>
          <Icon />
          {t(label)}
        </Link>
      ))}
      <footer>
        <div className="user">{useCaller().user}</div>
        <Preferences />
        <Act label="Sign out" icon={LogOut} act={signOut} />
      </footer>
    </nav>
  );
}
