import { expect, type Page } from "@playwright/test";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { box, button, confirm, dialog, expectState, field, tab } from "./page";
import { password, test } from "./server";

const signIn = (page: Page, user: string) => page.request.post("/api/v1/auth/sign-in", { data: { user, password } });

/** loseAnswer lets the next POST to a path reach the server, and keeps its answer from the page. */
async function loseAnswer(page: Page, path: string) {
  await page.route(
    `**/api/v1${path}`,
    async (route) => {
      await route.fetch();
      await route.abort();
    },
    { times: 1 },
  );
}

test("a backfill shows its schedule's values, and a parameter those of each task", async ({ page, server }) => {
  const project = await server.project({
    nightly: `
params: {stage: staging, size: 3}
param_types: {size: integer}
schedule: {cron: "0 2 * * *", params: {stage: production}, ignore_waits: true}
tasks:
  - {name: a, params: {size: 1}, shell: "echo \${stage} \${size}"}
  - {name: b, params: {size: 2}, shell: "echo \${stage} \${size}"}`,
  });
  await page.goto(`/pipelines/${project}/nightly?dialog=Start+a+run`);
  await expect(field(page, "stage")).toHaveValue("staging");
  await page.goto(`/pipelines/${project}/nightly?dialog=Backfill`);
  await expect(field(page, "stage")).toHaveValue("production");
  await expect(page.getByLabel("Ignore waits")).toBeChecked();
  await expect(page.getByLabel("size", { exact: true })).toHaveValue("");
  await expect(dialog(page)).toContainText("a: 1; b: 2");
  await page.getByLabel("Or a list of dates").fill("2024-03-01, 2024-03-03");
  await expect(dialog(page)).toContainText("Runs to make: 2.");
  await field(page, "stage").fill("staging");
  await page.getByLabel("size", { exact: true }).fill("2");
  await confirm(page, "Start");
  await expectState(page, "Succeeded");
  await page.locator("tbody a").first().click();
  await expect(page.getByRole("log")).toHaveText("staging 2");
  await page.goto(`/pipelines/${project}/nightly?tab=backfills`);
  await expect(page.locator("tbody")).toContainText("2024-03-01 – 2024-03-03");
});

test("Home keeps a failure whose retry was cancelled", async ({ page, server }) => {
  const project = await server.project({ p: "params: {do: 'false'}\ntasks: [{name: t, shell: 'eval ${do}'}]" });
  const id = await server.start(project, "p");
  await server.call(`GET /runs/${id}?wait=30`);
  await server.call(`POST /runs/${id}/retry`, { params: { do: "sleep 600" } });
  await server.call(`POST /runs/${id}/cancel`, {});
  await server.call(`GET /runs/${id}?wait=30`);
  await page.goto("/");
  await expect(page.getByRole("row").filter({ hasText: project }).first()).toContainText("its retry was cancelled");
});

test("Input shows what each attempt ran, and a retry drops a renamed parameter", async ({ page, server }) => {
  const project = await server.project({ p: 'params: {old: x}\ntasks: [{name: t, shell: "exit 1 # ${old}"}]' });
  await page.goto(`/runs/${await server.start(project, "p", { params: { old: "given" } })}?panel=input`);
  await expectState(page, "Failed");
  await server.call(`PUT /projects/${project}/pipelines/p`, {
    source: 'params: {new: y}\ntasks: [{name: t, shell: "echo ${new}"}]',
  });
  await button(page, "Retry").click();
  await page.getByLabel("Move to the newest version").check();
  await expect(dialog(page).getByRole("status").filter({ hasText: "dropped" })).toContainText("given");
  await confirm(page, "Retry");
  await expectState(page, "Succeeded");
  await expect(page.locator("aside pre")).toHaveText("echo 'y'");
  await tab(page, "Attempts").click();
  await button(page, "#1").click();
  await tab(page, "Input").click();
  await expect(page.locator("aside pre")).toContainText("exit 1");
  await expect(page.locator("aside .values")).toHaveText("oldgiven");
});

test("Input shows what a running attempt runs, though the parameters have changed", async ({ page, server }) => {
  const project = await server.project({ p: 'params: {word: old}\ntasks: [{name: t, shell: "sleep 600 # ${word}"}]' });
  const id = await server.start(project, "p");
  await page.goto(`/runs/${id}?panel=input`);
  await expect(page.getByText("What attempt 1 is running.")).toBeVisible();
  await server.call(`POST /runs/${id}/set`, { params: { word: "new" } });
  await page.reload();
  await expect(page.locator("aside .values").first()).toHaveText("wordold");
  await server.call(`POST /runs/${id}/cancel`, {});
  await expectState(page, "Cancelled");
});

test("Home keeps a failure past other runs of its date, and dry runs hide no real one", async ({ page, server }) => {
  const project = await server.project({ p: "tasks: [{name: good, noop: {}}, {name: bad, fail: broken}]" });
  const date = "2024-03-01";
  for (const launch of [{ date }, { date, only: ["good"] }])
    await server.call(`GET /runs/${await server.start(project, "p", launch)}?wait=30`);
  await Promise.all(Array.from({ length: 20 }, () => server.start(project, "p", { date, dry_run: true })));
  await page.goto("/");
  const attention = page.getByRole("region", { name: "Needs attention" });
  await expect(attention.getByRole("row").filter({ hasText: project })).toContainText("broken");
  await page.goto(`/pipelines/${project}/p`);
  await expect(page.locator(".grid thead a")).toHaveCount(2);
});

test("a lost answer or a double click acts once", async ({ page, server }) => {
  const project = await server.project({
    p: "tasks: [{name: a, shell: 'true', breakpoint: true}, {name: b, needs: a, shell: 'true'}, {name: c, needs: b, shell: 'true'}]",
  });
  await page.goto(`/pipelines/${project}/p`);
  await page.getByRole("switch").dblclick({ delay: 150 });
  await expect(page.getByRole("switch")).toBeChecked();
  await button(page, "Start a run").click();
  await page.getByLabel("Debug").check();
  await loseAnswer(page, "/projects/*/pipelines/p/runs");
  await confirm(page, "Start");
  await expect(dialog(page).getByRole("alert")).toBeVisible();
  await page.reload();
  await expect(page.getByLabel("Debug")).toBeChecked();
  await confirm(page, "Start");
  await expectState(page, "Paused");
  const { items } = await server.call(`GET /runs?project=${project}`);
  expect(items).toHaveLength(1);

  const steps = async () => (await server.call(`GET /runs/${items[0].id}`)).events.length;
  await loseAnswer(page, "/runs/*/step");
  await button(page, "Step").click();
  await expect(box(page, "a").getByRole("img", { name: "Succeeded" })).toBeVisible();
  await button(page, "Close").click();
  await Promise.all([page.waitForResponse("**/step"), button(page, "Step").click()]);
  expect(await steps()).toBe(1);
  await expect(button(page, "Step")).toBeEnabled();
  await button(page, "Step").dblclick({ delay: 150 });
  await expect(box(page, "b").getByRole("img", { name: "Succeeded" })).toBeVisible();
  expect(await steps()).toBe(2);
  expect((await server.call(`GET /projects/${project}/pipelines/p`)).online).toBe(true);
});

test("only the buttons that would be taken show, also once the pipeline is deleted", async ({ page, server }) => {
  const project = await server.project({
    p: "params: {n: 1}\ntasks: [{name: gate, approval: {approvers: [chief], pause_run: true}}]",
  });
  await server.call("PUT /users/chief", { password });
  await server.call(`PUT /projects/${project}/members/chief?role=viewer`);
  const id = await server.start(project, "p");
  await server.call(`DELETE /projects/${project}/pipelines/p`);
  await page.goto(`/runs/${id}`);
  await expectState(page, "Paused");
  const buttons = page.locator(".page > header button, aside .summary button");
  await expect(buttons).toHaveText(["Cancel run"]);
  await signIn(page, "chief");
  await page.reload();
  await expect(buttons).toHaveText(["Approve", "Reject"]);
  await button(page, "Approve").click();
  await confirm(page, "Approve");
  await expectState(page, "Succeeded");
});

test("parameters that another has approved are offered only where the approval is asked again", async ({
  page,
  server,
}) => {
  const project = await server.project({
    p: "params: {amount: 1}\ntasks: [{name: gate, approval: {approvers: [payer]}}, {name: pay, needs: gate, shell: exit 1}]",
  });
  await server.call("PUT /users/payer", { password });
  await server.call(`PUT /projects/${project}/members/payer?role=viewer`);
  const id = await server.start(project, "p");
  await page.goto(`/runs/${id}`);
  const own = await page.context().cookies();
  await signIn(page, "payer");
  await page.reload();
  await button(page, "Approve").click();
  await confirm(page, "Approve");
  await expectState(page, "Failed");
  await page.context().addCookies(own);
  for (const [query, fixed] of Object.entries({
    "dialog=Retry": true,
    "dialog=Rerun": false,
    "task=pay&dialog=Rerun+from+here+pay": true,
    "task=gate&dialog=Rerun+from+here+gate": false,
  })) {
    await page.goto(`/runs/${id}?${query}`);
    await expect(dialog(page)).toContainText(fixed ? "only the approver" : "amount");
    await expect(dialog(page).getByLabel("amount")).toHaveCount(fixed ? 0 : 1);
  }
});

test("a failed run opens on its cause, and leads to the failed items and their bytes", async ({ page, server }) => {
  const project = await server.project({
    p: String.raw`
tasks:
  - {name: optional, fail: no matter, allow_failure: true}
  - {name: later, needs: each, when: 'failed("each")', fail: too}
  - name: each
    needs: optional
    foreach: {values: {n: [1, 2, 3]}}
    shell: printf 'caf\351'; test ${"${item:n}"} != 2`,
  });
  await page.goto(`/runs/${await server.start(project, "p")}`);
  await expectState(page, "Failed");
  await expect(page.locator("aside h2")).toHaveText("each");
  await button(page, "Failed items: 1").click();
  await expect(page.locator("aside tbody button")).toHaveText(["#2"]);
  await button(page, "#2").click();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
  expect((await readFile(await download.path())).toString("latin1")).toContain("caf\xe9");
});

test("the audit trail says what changed, and that a test failed", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, {
    source: `name: ${project}\nconnections: {db: "\${secret:unset}"}`,
  });
  await server.call(`POST /projects/${project}/connections/db/test`);
  await page.goto(`/settings?project=${project}&tab=audit`);
  await expect(page.getByRole("row", { name: "Test a connection" }).getByRole("img")).toHaveAccessibleName("Failed");
  await expect(page.getByRole("row", { name: "Apply a project's file" }).first()).toContainText(
    "created setting connections.db",
  );
});

test("a mistyped project and the server's own token are caught", async ({ page, server }) => {
  const project = await server.project();
  const mistyped = `${project}x`;
  const refused = [
    await page.request.post("/api/v1/tokens", { data: { name: "t", project: mistyped } }),
    await page.request.put(`/api/v1/projects/${await server.project()}/grants/${mistyped}`),
  ];
  for (const answer of refused) expect((await answer.json()).detail).toContain(`did you mean "${project}"`);
  const own = (await server.call("GET /tokens")).items.find((token: { own?: boolean }) => token.own);
  expect((await page.request.delete(`/api/v1/tokens/${own.id}`)).status()).toBe(409);

  await page.goto("/settings?tab=account");
  await expect(page.getByRole("row", { name: own.name }).getByRole("button")).toHaveCount(0);
  await button(page, "New token").click();
  await field(page, "Name").fill("first publish");
  await page.getByLabel("Only in project").fill(mistyped);
  await page.getByLabel(`I mean ${mistyped}`).check();
  await confirm(page, "Create");
  await expect(page.getByRole("row", { name: "first publish" })).toContainText(mistyped);
});

test("a sign-in link that was used leads to the sign-in page, which says so", async ({ page, server }) => {
  const { path } = await server.call("POST /sign-in-links");
  await page.goto(path);
  await page.context().clearCookies();
  await page.goto(path);
  await expect(page.getByRole("alert")).toContainText("this link is wrong, used or expired");
  await expect(button(page, "Sign in")).toBeVisible();
});

/** standInForDbt writes what dbt does for two models, and a test of the second that fails. */
async function standInForDbt(home: string) {
  const nodes = [
    { name: "stg_orders_of_the_shop", kind: "model", status: "success", needs: [] },
    { name: "revenue", kind: "model", status: "success", needs: ["model.p.stg_orders_of_the_shop"] },
    { name: "unique_revenue_day", kind: "test", status: "fail", needs: ["model.p.revenue"] },
  ].map((node) => ({
    ...node,
    info: { unique_id: `${node.kind}.p.${node.name}`, node_name: node.name, resource_type: node.kind },
  }));
  const events = nodes.flatMap(({ info, status }) =>
    ["NodeStart", "NodeFinished"].map((name) =>
      JSON.stringify({ info: { name }, data: { node_info: info, run_result: { status } } }),
    ),
  );
  const described = nodes.map(({ info, name, needs }) => [
    info.unique_id,
    { ...info, name, relation_name: name, depends_on: { nodes: needs } },
  ]);
  const script = `#!/bin/sh
mkdir -p "$DBT_TARGET_PATH" "$DBT_LOG_PATH"
echo '${JSON.stringify({ nodes: Object.fromEntries(described) })}' > "$DBT_TARGET_PATH/manifest.json"
echo '${events.join("\n")}' > "$DBT_LOG_PATH/dbt.log"
exit 1`;
  await mkdir(join(home, "bin"), { recursive: true });
  await writeFile(join(home, "bin", "dbt"), script, { mode: 0o755 });
  await writeFile(join(home, "dbt_project.yml"), "name: p");
}

test("a dbt task opens into its graph of models, and their names keep to a line", async ({ page, server }) => {
  const home = test.info().outputPath("dbt");
  await standInForDbt(home);
  const project = await server.project({
    p: `tasks: [{name: build, dir: "${home}", env: {DBT_HOME: "${home}"}, dbt: {project: .}}]`,
  });
  await page.setViewportSize({ width: 1100, height: 860 });
  await page.goto(`/runs/${await server.start(project, "p")}`);
  await expectState(page, "Failed");
  expect((await button(page, "stg_orders_of_the_shop").boundingBox())?.height).toBeLessThan(30);
  await button(page, "Open its graph of models").click();
  await expect(page.locator(".box b")).toHaveText(["stg_orders_of_the_shop", "revenue"]);
  await expect(page.locator(".react-flow__edge")).toHaveCount(1);
  await box(page, "revenue").getByRole("img", { name: "A check failed" }).click();
  await expect(page.locator("aside .task-node button")).toHaveText(["revenue"]);
});
