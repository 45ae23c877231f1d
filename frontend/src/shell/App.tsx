import { Component, lazy, Suspense, type ReactNode } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { Caller } from "../api/caller";
import { Refusal, useApi } from "../api/client";
import { t } from "../i18n";
import { Data, GridAhead } from "../pages/data/Data";
import { Home } from "../pages/home/Home";
import { RunPage } from "../pages/run/RunPage";
import { Empty, Failure, Loaded, Loading } from "../ui/feedback";
import { Connection } from "./Connection";
import { Navigation } from "./Navigation";
import { SignIn } from "./SignIn";

// Home, a run and Data come with the first script. The others are fetched when opened, and React then holds them back for up to 300 ms.
const Pipelines = lazy(() => import("../pages/pipelines/Pipelines"));
const PipelinePage = lazy(() => import("../pages/pipelines/PipelinePage"));
const Editor = lazy(() => import("../pages/editor/EditorPage"));
const Runs = lazy(() => import("../pages/runs/Runs"));
const Backfill = lazy(() => import("../pages/runs/BackfillPage"));
const Lineage = lazy(() => import("../pages/lineage/Lineage"));
const Repair = lazy(() => import("../pages/lineage/RepairPage"));
const Settings = lazy(() => import("../pages/settings/Settings"));

/** Boundary catches a page that breaks, or whose script is gone after an upgrade of the server. */
class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  state: { error?: unknown } = {};
  static getDerivedStateFromError = (error: unknown) => ({ error });
  render() {
    if (!this.state.error) return this.props.children;
    return (
      <div className="page">
        <Failure error={String(this.state.error)} />
        <div>
          <button onClick={() => location.reload()}>{t("Reload")}</button>
        </div>
      </div>
    );
  }
}

function Pages() {
  const [path] = useLocation();
  return (
    <Boundary key={path}>
      <Suspense fallback={<Loading />}>
        <Switch>
          <Route path="/">
            <Home />
          </Route>
          <Route path="/pipelines">
            <Pipelines />
          </Route>
          <Route path="/pipelines/:project/:name">{(p) => <PipelinePage {...p} />}</Route>
          <Route path="/pipelines/:project/:name/edit">{(p) => <Editor {...p} />}</Route>
          <Route path="/runs">
            <Runs />
          </Route>
          <Route path="/runs/:id">{(p) => <RunPage {...p} />}</Route>
          <Route path="/backfills/:id">{(p) => <Backfill {...p} />}</Route>
          <Route path="/data">
            <Data />
          </Route>
          <Route path="/lineage">
            <Lineage />
          </Route>
          <Route path="/repairs/:id">{(p) => <Repair {...p} />}</Route>
          <Route path="/settings">
            <Settings />
          </Route>
          <Route>
            <Empty>
              {t("There is no page at this address.")} <Link href="/">{t("Home")}</Link>
            </Empty>
          </Route>
        </Switch>
      </Suspense>
    </Boundary>
  );
}

export function App() {
  const me = useApi("get", "/me", {}, { refetchInterval: 10_000 });
  // A query without data forgets its error while it asks again, which must not empty the form.
  const signedOut = me.error instanceof Refusal ? me.error.status === 401 : !me.data && me.errorUpdateCount > 0;
  return (
    <>
      <Connection />
      {!me.isFetched && <Route path="/data" component={GridAhead} />}
      {signedOut ? (
        <SignIn />
      ) : (
        <Loaded query={me}>
          {(caller) => (
            <Caller value={caller}>
              <div className="shell">
                <Navigation />
                <main>
                  <Pages />
                </main>
              </div>
            </Caller>
          )}
        </Loaded>
      )}
    </>
  );
}
