import { expect, type Page } from "@playwright/test";
import { box, button, confirm, dialog, expectState, tab } from "./page";
import { test, type Server } from "./server";

const day = (n: number) => `2024-03-0${n}`;
const cell = (page: Page, table: string, n: number) => page.getByRole("button", { name: `${table} · ${day(n)} · ` });

/** warehouse has a source that is checked, a table made from it, and a log that can only be added to. Their names begin with the project's. */
async function warehouse(server: Server) {
  const project = await server.project();
  const [raw, mart, log] = [`${project}_raw`, `${project}_mart`, `${project}_log`];
  await server.call(`PUT /projects/${project}/file`, { source: `name: ${project}\nconnections: {db: "sqlite:dw.db"}` });
  const sql = (table: string, script: string) =>
    `sql: {connection: db, script: "create table if not exists ${table} (day text, n int); ${script}"}`;
  const today = "where day = ${date}";
  const pipelines = {
    load: `
params: {n: 1}
tasks:
  - {name: load, ${sql(raw, `delete from ${raw} ${today}; insert into ${raw} values (\${date}, \${n})`)}}
  - {name: check, needs: load, check: {connection: db, table: ${raw}, where: "day = \${date}", rules: [{range: {column: n, min: 0}}]}}`,
    build: `
params: {from: ${raw}}
tasks:
  - {name: mart, ${sql(mart, `delete from ${mart} ${today}; insert into ${mart} select day, n from ${raw} ${today}`)}}
  - {name: log, needs: mart, ${sql(log, `insert into ${log} select day, n from ${mart} ${today}`)}}`,
  };
  const publish = (name: string, source: string) =>
    server.call(`PUT /projects/${project}/pipelines/${name}`, { source });
  for (const [name, source] of Object.entries(pipelines)) await publish(name, source);
  const run = async (name: string, n: number, params = {}) =>
    server.call(`GET /runs/${await server.start(project, name, { date: day(n), params })}?wait=30`);
  return {
    project,
    raw,
    mart,
    log,
    run,
    breakBuild: () => publish("build", pipelines.build.replace("select day, n", "select day, gone")),
  };
}

test("the grid, Home and the graph show what is wrong, and a cell repairs it", async ({ page, server }) => {
  const { project, raw, mart, log, run } = await warehouse(server);
  for (const n of [1, 3]) for (const name of ["load", "build"]) await run(name, n);
  await run("load", 1, { n: 5 });
  await run("load", 4, { n: -1 });

  await page.goto(`/lineage?dataset=${mart}`);
  await expect(page.locator(".facts")).toContainText(`Owner${project}`);
  await expect(box(page, mart).getByRole("img", { name: "Stale" })).toBeVisible();
  await expect(box(page, raw).getByRole("img", { name: "Rejected" })).toBeVisible();
  await page.goto("/");
  const wrong = page.getByRole("region", { name: "Stale or rejected data" });
  await expect(wrong.getByRole("row").filter({ has: page.getByRole("link", { name: raw }) })).toContainText("Rejected");
  await wrong.getByRole("link", { name: mart }).click();
  await expect(page.locator("aside")).toContainText(`it was made from ${raw} before`);
  await expect(page.locator("aside")).toContainText("use the “Repair” button");

  await page.getByLabel("Find a table").fill(project);
  const colour = await cell(page, mart, 1).evaluate((shown) => getComputedStyle(shown).backgroundColor);
  await cell(page, mart, 1).hover();
  await expect(cell(page, mart, 1)).toHaveCSS("background-color", colour);
  await expect(cell(page, raw, 4)).toHaveAccessibleName(/Rejected/);
  await expect(cell(page, raw, 1)).toHaveAccessibleName(/Ready/);
  await expect(cell(page, mart, 2)).toHaveAccessibleName(/Missing/);
  await cell(page, raw, 4).click();
  await expect(page.locator("aside")).toContainText("use “Rerun” on run");
  await cell(page, mart, 1).press("ArrowRight");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Backfill" }).click();
  await expect(dialog(page).getByLabel("First date")).toHaveValue(day(2));
  await page.goBack();

  await cell(page, mart, 1).click();
  await button(page, "Repair").click();
  await button(page, "Include it").click();
  await expect(dialog(page)).not.toContainText("Left wrong");
  await button(page, "Leave it out").click();
  await expect(dialog(page)).toContainText(`Left wrong: ${log}`);
  await button(page, "Run this plan").dblclick();
  await expectState(page, "Incomplete");
  await expect(page.locator(".notice", { hasText: log })).toHaveCount(1);
  await page.goto(`/data?project=${project}&last=${day(4)}`);
  await expect(cell(page, mart, 1)).toHaveAccessibleName(/Ready/);
  await expect(cell(page, log, 1)).toHaveAccessibleName(/Stale/);
});

test("a missing cell is filled with its schedule's values, and repeats no task", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, { source: `connections: {db: "sqlite:dw.db"}` });
  const [first, second] = [`${project}_first`, `${project}_second`];
  const adding = (name: string) =>
    `{name: ${name}, sql: {connection: db, script: "create table if not exists ${name} (day text, n int); insert into ${name} values (\${date}, \${n})"}}`;
  const read = `select count(*) || ' ' || (select n from ${second} where day = \${date}) as got from ${first} where day = \${date}`;
  for (const [name, source] of Object.entries({
    p: `params: {n: 1}\nschedule: {cron: "0 2 * * *", params: {n: 2}}\ntasks: [${adding(first)}, ${adding(second)}]`,
    read: `tasks: [{name: read, sql: {connection: db, script: "${read}"}}]`,
  }))
    await server.call(`PUT /projects/${project}/pipelines/${name}`, { source });
  const run = async (name: string, launch: object) =>
    server.call(`GET /runs/${await server.start(project, name, launch)}?wait=30`);
  await run("p", { date: day(1) });
  await run("p", { date: day(2), only: [first], params: { n: 2 } });

  await page.goto(`/data?project=${project}&last=${day(2)}&trouble=1`);
  await expect(page.getByRole("rowheader")).toHaveText([second]);
  const { items } = await server.call(`GET /lineage/grid?project=${project}&last=${day(2)}&trouble=true&limit=1`);
  expect(items, "trouble is sought past the first page").toMatchObject([{ name: second }]);
  await cell(page, second, 2).click();
  await page.getByRole("link", { name: "Backfill" }).click();
  await expect(dialog(page)).toContainText(`not run again: ${first} for ${day(2)}`);
  await confirm(page, "Start");
  await expectState(page, "Succeeded");
  expect((await run("read", { date: day(2) })).tasks[0].outputs.got).toBe("1 2");
});

test("Repair opens on the date that Why shows, and a failed one shows its error", async ({ page, server }) => {
  const { mart, run, breakBuild } = await warehouse(server);
  for (const name of ["load", "build"]) await run(name, 1);
  await breakBuild();
  for (const name of ["load", "build"]) await run(name, 2);
  await page.goto(`/lineage?dataset=${mart}`);
  await tab(page, "Why").click();
  await expect(page.getByLabel("Why is it late")).toHaveValue(day(2));
  await button(page, "Repair").click();
  await expect(page.getByLabel("First date")).toHaveValue(day(2));
  await confirm(page, "Run this plan");
  await expectState(page, "Failed");
  await expect(page.locator("tbody").getByRole("alert")).toContainText("no such column: gone");
});

test("a plan that runs nothing marks its tables as stale, and only once", async ({ page, server }) => {
  const { project, mart, log, run } = await warehouse(server);
  for (const name of ["load", "build"]) await run(name, 1);
  const grid = `/data?project=${project}&last=${day(1)}`;
  await page.goto(grid);
  await cell(page, mart, 1).click();
  await button(page, "Repair").click();
  await confirm(page, "Mark them as stale");
  await expectState(page, "Incomplete");
  await page.goto(grid);
  await expect(cell(page, log, 1)).toHaveAccessibleName(/Stale/);
  await button(page, "Repair all that is stale").click();
  await expect(dialog(page)).toContainText("No task is to run again.");
  await expect(button(page, "Run this plan")).toBeDisabled();
});

test("a plan offers a held task once, and names no flag", async ({ page, server }) => {
  const { project, mart, run } = await warehouse(server);
  const sums = `${project}_sums`;
  const script = `create table if not exists ${sums} (day text, n int); delete from ${sums} where day = \${date}; insert into ${sums} select day, n + (select count(*) from ${sums}) from ${mart} where day = \${date}`;
  await server.call(`PUT /projects/${project}/pipelines/count`, {
    source: `tasks: [{name: count, sql: {connection: db, script: "${script}"}}]`,
  });
  for (const n of [1, 2]) for (const name of ["load", "build", "count"]) await run(name, n);
  await page.goto(`/data?project=${project}&last=${day(2)}`);
  await cell(page, mart, 1).click();
  await button(page, "Repair").click();
  await expect(dialog(page)).toContainText("choose to rebuild it");
  await expect(dialog(page)).toContainText("include it in the repair");
  await expect(dialog(page)).not.toContainText(/--(include|rebuild|date)/);
  const { held } = await server.call("POST /repairs/preview", { dataset: mart, first: day(1), last: day(1) });
  expect(held.filter(({ job }) => job.task === "count").length).toBeGreaterThan(1);
  const offers = dialog(page).locator(".notice", { has: button(page, "Include it") });
  await expect(offers.filter({ hasText: "count:count" })).toHaveCount(1);
});
