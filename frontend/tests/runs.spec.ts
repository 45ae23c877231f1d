import { expect } from "@playwright/test";
import { box, button, confirm, dialog, expectState, field, tab } from "./page";
import { test } from "./server";

const markup = "<img src=x onerror=alert(1)>";

test("hold at a breakpoint, read a log, and retry a failure", async ({ page, server }) => {
  const project = await server.project({
    flow: `
params: {code: 1}
tasks:
  - {name: 抽取, shell: "echo '${markup}'; seq 100000"}
  - {name: load, needs: 抽取, shell: "echo loading; exit \${code}"}`,
  });
  await page.goto(`/pipelines/${project}/flow`);
  await button(page, "Start a run").click();
  await page.getByText("Tasks and breakpoints").click();
  await page.getByRole("group", { name: "Hold before" }).getByLabel("load").check();
  await confirm(page, "Start");
  await expectState(page, "Paused");
  await expect(box(page, "load")).toContainText("Held");

  await box(page, "抽取").click();
  await expect(page.getByRole("log")).toContainText("99999\n100000");
  await expect(page.getByText("Only the end is shown")).toBeVisible();
  await expect(page.getByRole("log")).not.toContainText("70000");
  await button(page, "Show more").click();
  await expect(page.getByRole("log")).toContainText("70000");
  await page.getByLabel("Search the log").fill("<IMG");
  await expect(page.getByRole("log")).toContainText(markup);

  await button(page, "Resume").click();
  await expectState(page, "Failed");
  await button(page, "Retry").click();
  await page.getByLabel("code").fill("0");
  await confirm(page, "Retry");
  await expectState(page, "Succeeded");
  await box(page, "load").click();
  await tab(page, "Attempts").click();
  await expect(page.locator("aside tbody .badge")).toHaveText(["Failed", "Succeeded"]);
  await tab(page, "Timeline").click();
  await expect(page.locator("tr.critical")).toHaveCount(2);
});

test("drill into a fan-out's item, its sub-pipeline, and Temporal's view of that", async ({ page, server }) => {
  const project = await server.project({
    child: 'params: {n: 0}\ntasks: [{name: say, shell: "echo child ${n}"}]',
    fan: 'tasks: [{name: each, foreach: {values: {n: [7, 8]}}, pipeline: {name: child, params: {n: "${item:n}"}}}]',
  });
  await page.goto(`/runs/${await server.start(project, "fan")}`);
  await expectState(page, "Succeeded");
  await button(page, "#2").click();
  await page.getByRole("link", { name: "Open the sub-pipeline's run" }).click();
  await expect(page.getByRole("log")).toContainText("child 8");
  const opened = page.waitForEvent("popup");
  await page.getByRole("link", { name: "Temporal" }).click();
  await expect((await opened).getByText("Completed").first()).toBeVisible();
});

test("a large graph is an overview, in which a click moves in on a task", async ({ page, server }) => {
  const tasks = Array.from({ length: 400 }, (_, i) => `  - {name: t${i}, needs: gate, noop: {}}`);
  const project = await server.project({ wide: ["tasks:", ...tasks, "  - {name: gate, fail: stopped}"].join("\n") });
  await page.goto(`/runs/${await server.start(project, "wide")}?task=t0`);
  await expectState(page, "Failed");
  await expect(page.locator(".box")).toHaveCount(0);
  await page.locator(".overview .bad").click();
  await expect(box(page, "gate")).toBeInViewport();
  await expect(page.locator("aside h2")).toHaveText("gate");
});

test("preview a backfill, and watch it", async ({ page, server }) => {
  const project = await server.project({ weekdays: 'schedule: {cron: "0 2 * * 1-5"}\ntasks: [{name: a, noop: {}}]' });
  await page.goto(`/pipelines/${project}/weekdays`);
  await button(page, "Backfill").click();
  await page.getByLabel("First date").fill("2024-03-01");
  await page.getByLabel("Last date").fill("2024-03-05");
  await expect(page.getByRole("dialog").locator("time")).toHaveText(["2024-03-01", "2024-03-04", "2024-03-05"]);
  await confirm(page, "Start");
  await expectState(page, "Succeeded");
  await expect(page.getByText("3 of 3")).toBeVisible();
  await page.goto(`/pipelines/${project}/weekdays`);
  await expect(page.locator(".grid tbody").getByRole("img", { name: "Succeeded" })).toHaveCount(3);
  await page.getByRole("switch").click();
  await expect(page.getByText("Next run")).toBeVisible();
});

test("markup in a description, a parameter, an output and an error stays text", async ({ page, server }) => {
  const project = await server.project({
    marked: `
description: ${markup}
params: {text: "${markup}"}
tasks:
  - name: out
    shell: echo "said=\${text}" > $TIDEWAY_OUTPUT
  - {name: stop, needs: out, fail: "\${out:said}"}`,
  });
  await page.goto(`/runs/${await server.start(project, "marked")}?task=out&panel=outputs`);
  await expectState(page, "Failed");
  await expect(page.locator("aside dd")).toHaveText(markup);
  await box(page, "stop").click();
  await expect(page.locator("aside").getByRole("alert")).toContainText(markup);
  await page.goto(`/pipelines?project=${project}`);
  await expect(page.getByText(markup)).toBeVisible();
  await expect(page.locator("main img")).toHaveCount(0);
});

test("an item shows its own state, and a long number keeps its digits", async ({ page, server }) => {
  const project = await server.project({
    ids: `
params: {id: 0}
tasks:
  - {name: each, foreach: {values: {n: [9007199254740993, 1]}}, shell: "test \${item:n} != 1"}`,
  });
  await page.goto(`/runs/${await server.start(project, "ids", '{"params": {"id": 9007199254740993}}')}?task=each`);
  await expectState(page, "Failed");
  await expect(page.getByRole("row", { name: "#1" })).toContainText("n=9007199254740993");
  await button(page, "#1").click();
  await expect(page.locator("aside > header .badge")).toHaveText("Succeeded");
  await expect(page.locator("aside").getByRole("alert")).toBeHidden();
  await expect(button(page, "Mark succeeded")).toBeHidden();
  await tab(page, "Items").click();
  await expect(button(page, "Mark succeeded")).toBeVisible();
  await tab(page, "Details").click();
  await expect(page.locator(".values").first()).toHaveText("id9007199254740993");
});

test("a dialog outlives a reload, and a parameter can be emptied or given several lines", async ({ page, server }) => {
  const project = await server.project({
    told: `
params: {day: "on \${date}", filter: usual, query: null}
tasks:
  - name: a
    shell: printf '[%s]' "\${day}" "\${filter}" "\${query}"
  - {name: b, needs: a, noop: {}}`,
  });
  await page.goto(`/pipelines/${project}/told`);
  await button(page, "Start a run").click();
  await dialog(page).getByLabel("Date", { exact: true }).fill("2024-03-01");
  await field(page, "filter").clear();
  await field(page, "query").fill("one");
  await field(page, "query").press("Shift+Enter");
  await field(page, "query").pressSequentially("two");
  await page.getByText("Tasks and breakpoints").click();
  await page.getByRole("group", { name: "Hold before" }).getByLabel("b", { exact: true }).check();
  await page.reload();
  await expect(field(page, "query")).toHaveValue("one\ntwo");
  await expect(page.getByLabel("Or an instant")).toBeDisabled();
  await field(page, "query").press("Enter");
  await expectState(page, "Paused");
  await box(page, "a").click();
  await expect(page.getByRole("log")).toContainText("[on 2024-03-01][][one\ntwo]");
  await page.goBack();
  await button(page, "Start a run").click();
  await expect(field(page, "filter")).toHaveValue("usual");
});

test("a list's page has a link, and a filter returns to the first", async ({ page, server }) => {
  const project = await server.project({ many: "tasks: [{name: a, noop: {}}]" });
  await Promise.all(Array.from({ length: 51 }, () => server.start(project, "many")));
  await page.goto(`/runs?project=${project}`);
  await button(page, "Next").click();
  await page.reload();
  await expect(page.locator("tbody tr")).toHaveCount(1);
  await page.getByLabel("First date").fill("2020-01-01");
  await expect(page.locator("tbody tr")).toHaveCount(50);
});

test("a retry on the newest version asks for that version's parameters", async ({ page, server }) => {
  const project = await server.project({ moved: "params: {a: old}\ntasks: [{name: t, shell: exit 1}]" });
  await page.goto(`/runs/${await server.start(project, "moved")}`);
  await expectState(page, "Failed");
  await server.call(`PUT /projects/${project}/pipelines/moved`, {
    source: 'params: {a: new, must: null}\ntasks: [{name: t, shell: "echo ${a} ${must}"}]',
  });
  await button(page, "Retry").click();
  await expect(field(page, "a")).toHaveValue("old");
  await page.getByLabel("Move to the newest version").check();
  await expect(field(page, "a")).toHaveValue("new");
  await field(page, "must").fill("given");
  await confirm(page, "Retry");
  await expect(page.getByRole("log")).toContainText("new given");
  await page.goto(`/pipelines/${project}/moved?dialog=Backfill`);
  await expect(field(page, "must")).toBeVisible();
  await page.getByLabel("Or a list of dates").fill("2024-03-01");
  await expect(dialog(page).locator("time")).toHaveText(["2024-03-01"]);
});

test("a dialog stays while its task waits, and does not come back unasked", async ({ page, server }) => {
  const project = await server.project({ gates: "tasks: [{name: gate, approval: {}}, {name: other, approval: {}}]" });
  const id = await server.start(project, "gates");
  await page.goto(`/runs/${id}?dialog=Approve+gate`);
  await page.getByLabel("Comment").fill("half written");
  await expect(box(page, "other").getByRole("img")).toHaveAccessibleName("Waiting");
  await server.call(`POST /runs/${id}/tasks/other/reject`, {});
  await expect(box(page, "other").getByRole("img")).toHaveAccessibleName("Failed");
  await expect(page.getByLabel("Comment")).toHaveValue("half written");
  await server.call(`POST /runs/${id}/cancel`, {});
  await expect(page).not.toHaveURL(/dialog/);
});
