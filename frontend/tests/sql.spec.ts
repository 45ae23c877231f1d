import { expect, type Page } from "@playwright/test";
import { box, button, confirm, dialog, expectCode, expectState, field, setCode, tab } from "./page";
import { test } from "./server";

const files = {
  "project.yaml": `connections: {db: "sqlite:x.db"}\npools: {slow: 1}\ntemplates:\n  pair:\n    tasks: [{name: one, noop: {}}, {name: two, needs: one, noop: {}}]`,
  "sql/orders.sql": "CREATE TABLE IF NOT EXISTS orders AS SELECT 1 AS id, 20 AS amount, NULL AS remark",
  "sql/totals.sql": "CREATE TABLE IF NOT EXISTS totals AS SELECT sum(amount) AS total FROM orders",
};

const folder = "sql_tasks: {connection: db, files: sql}\ntasks:\n  - {name: both, use: pair, needs: totals}\n";

async function warehouse(server, source: string) {
  const project = await server.project();
  for (const [path, source] of Object.entries(files))
    await server.call(`PUT /projects/${project}/file?path=${path}`, { source });
  await server.call(`PUT /projects/${project}/pipelines/p`, { source });
  return project;
}

const debug = async (page: Page) => {
  await button(page, "Debug this task").click();
  await confirm(page, "Start");
};

test("the canvas has a folder's tasks and why they wait, and folds a use", async ({ page, server }) => {
  const project = await warehouse(server, folder);
  const expectInferred = async () => {
    const link = page.getByLabel("orders → totals, inferred");
    await expect(link).toHaveText("orders");
    await expect(link.locator("path").first()).toHaveCSS("stroke-dasharray", "5px, 4px");
    await expect(page.getByLabel("totals → both", { exact: true })).toBeAttached();
  };
  await page.goto(`/runs/${await server.start(project, "p")}`);
  await expectInferred();
  await page.goto(`/pipelines/${project}/p/edit`);
  await expectInferred();
  await box(page, "both").dblclick();
  await expect(page.getByRole("group", { name: "both.one → both.two" })).toBeAttached();
  await button(page, "Fold both").click();
  await box(page, "totals").click();
  await field(page, "retries").pressSequentially("12");
  await page.getByLabel("pool", { exact: true }).selectOption("slow");
  await page.getByLabel("connection", { exact: true }).selectOption("db");
  await expect(field(page, "name")).not.toBeEditable();
  await tab(page, "YAML").click();
  await expectCode(
    field(page, "YAML"),
    `${folder}  - name: totals\n    retries: 12\n    pool: slow\n    sql:\n      connection: db\n`,
  );
});

test("a file of SQL is completed, and debugged to a table before it is published", async ({ page, server }) => {
  const project = await warehouse(server, `params: {least: 5}\n${folder}`);
  await server.call(`GET /runs/${await server.start(project, "p")}?wait=30`);
  await page.goto(`/pipelines/${project}/p/edit?task=totals&main=script`);
  const script = field(page, "sql/totals.sql");
  await setCode(script, "SELECT id, remark");
  for (const [typed, offered] of [
    [" FROM ord", "orders"],
    [" WHERE amo", "amount"],
    [" > ${lea", "least"],
  ]) {
    await script.pressSequentially(typed);
    await page.getByRole("option", { name: offered }).first().click();
  }
  await expectCode(script, "SELECT id, remark FROM orders WHERE amount > ${least}");
  expect((await script.boundingBox())?.height).toBeGreaterThan(400);
  await debug(page);
  await expect(page.getByRole("table", { name: "Result" }).locator("th, td")).toHaveText(["id", "remark", "1", "NULL"]);
  expect((await server.call(`GET /projects/${project}/file?path=sql/totals.sql`)).source).toBe(files["sql/totals.sql"]);
});

test("a script's file is unsaved work, goes with the draft, and can follow a rename", async ({
  page,
  context,
  server,
}) => {
  const project = await warehouse(server, "tasks: [{name: a, noop: {}}]");
  const file = `/projects/${project}/file?path=read.sql`;
  await server.call(`PUT ${file}`, { source: "SELECT ${pick:n}\r\nFROM t\r\nLIMIT 1\r\n" });
  await server.call(`PUT /projects/${project}/pipelines/p`, {
    source:
      "tasks:\n  - {name: pick, noop: {}}\n  - {name: read, needs: pick, sql: {connection: db, file: read.sql}}\n",
  });
  const address = `/pipelines/${project}/p/edit`;
  const closed = await context.newPage();
  await closed.goto(`${address}?task=read&main=script`);
  await setCode(field(closed, "read.sql"), "SELECT ${choose:n}\nFROM t\nLIMIT 1\n");
  await expect(closed.getByText("Unsaved", { exact: true })).toBeVisible();
  await closed.close();

  await server.call(`PUT ${file}`, { source: "SELECT ${pick:n}\r\nFROM t\r\nLIMIT 2\r\n" });
  await page.goto(`${address}?task=pick`);
  await button(page, "View").click();
  await confirm(page, "Continue with it here");
  await field(page, "name").fill("choose");
  await field(page, "name").press("Enter");
  await button(page, "Save draft").click();
  await expect(page.getByText("Unsaved", { exact: true })).toBeHidden();
  await page.goto(`${address}?task=read&main=script`);
  await expectCode(field(page, "read.sql"), "SELECT ${choose:n}\nFROM t\nLIMIT 2\n");
  await button(page, "Publish").click();
  await expect(dialog(page)).toContainText("+SELECT ${choose:n}");
  await dialog(page).getByLabel("What changed, and why").fill("Rename");
  await confirm(page, "Publish");
  await expect(page).toHaveURL(`/pipelines/${project}/p`);
  expect((await server.call(`GET ${file}`)).source).toBe("SELECT ${choose:n}\r\nFROM t\r\nLIMIT 2\r\n");
});

test("a pipeline says that it runs an older text of a shared script, and can publish the new", async ({
  page,
  server,
}) => {
  const source = "tasks: [{name: t, sql: {connection: db, file: sql/orders.sql}}]";
  const path = `/projects/${await warehouse(server, source)}/pipelines`;
  await server.call(`PUT ${path}/other`, { source });
  await server.call(`PUT ${path}/other/draft`, { source, files: { "sql/orders.sql": "SELECT 2" } });
  await server.call(`POST ${path}/other/publish`, {});
  await page.goto(`/pipelines/${path.split("/")[2]}/p/edit?task=t&main=script`);
  await expect(page.getByText("Version 1 runs an older text")).toBeVisible();
  await button(page, "Publish").click();
  await expect(dialog(page)).toContainText("+SELECT 2");
});

test("a script that is published after a draft has changed it is merged in", async ({ page, server }) => {
  const project = await warehouse(server, folder);
  const file = `/projects/${project}/file?path=sql/totals.sql`;
  const saying = (top: string, end: string) => `-- ${top}\n${files["sql/totals.sql"]}\n-- ${end}\n`;
  await server.call(`PUT ${file}`, { source: saying("old", "old") });
  await server.call(`PUT /projects/${project}/pipelines/p/draft`, {
    source: folder,
    files: { "sql/totals.sql": saying("mine", "old") },
  });
  await server.call(`PUT ${file}`, { source: saying("old", "theirs") });
  await page.goto(`/pipelines/${project}/p/edit?task=totals&main=script`);
  await button(page, "Merge it into the script").click();
  await confirm(page, "Merge");
  await button(page, "Publish").click();
  await dialog(page).getByLabel("What changed, and why").fill("Both");
  await confirm(page, "Publish");
  await expect(page).toHaveURL(`/pipelines/${project}/p`);
  expect((await server.call(`GET ${file}`)).source).toBe(saying("mine", "theirs"));
});

test("an undo during a save stays", async ({ page, server }) => {
  const project = await warehouse(server, folder);
  await page.goto(`/pipelines/${project}/p/edit?task=totals&main=script&panel=yaml`);
  const [script, yaml] = [field(page, "sql/totals.sql"), field(page, "YAML")];
  await setCode(script, "SELECT 1");
  await setCode(yaml, `# Typed.\n${folder}`);
  await page.route("**/draft", async (route) => {
    if (route.request().method() !== "PUT") return route.fallback();
    const response = await route.fetch();
    await setCode(script, files["sql/totals.sql"]);
    await setCode(yaml, folder);
    await expect(page.getByText("Draft by")).toBeVisible();
    await route.fulfill({ response });
  });
  await button(page, "Save draft").click();
  await expect(page.getByText("Draft by")).toBeVisible();
  await expect(page.getByText("Unsaved", { exact: true })).toBeVisible();
  await expectCode(yaml, folder);
  await expectCode(script, files["sql/totals.sql"]);
});

test("a debugged task borrows the outputs of its own date, and is not counted as a run", async ({ page, server }) => {
  const project = await server.project({
    p: `tasks:
  - {name: pick, shell: 'echo day=\${date} > "$TIDEWAY_OUTPUT"'}
  - {name: mark, needs: pick, shell: "echo \${date} has \${pick:day}"}`,
  });
  for (const date of ["2026-03-01", "2026-03-02"])
    await server.call(`GET /runs/${await server.start(project, "p", { date })}?wait=30`);
  await page.goto(`/pipelines/${project}/p/edit?task=mark`);
  for (const [typed, says, date] of [
    ["", "the run is for 2026-03-02", "2026-03-02"],
    ["2026-03-01", "pick:day2026-03-01", "2026-03-01"],
    ["2026-03-05", "No kept run of 2026-03-05 has them.", "2026-03-05"],
  ]) {
    await button(page, "Debug this task").click();
    await dialog(page).getByLabel("Date", { exact: true }).fill(typed);
    await expect(dialog(page)).toContainText(says);
    const way = dialog(page).getByLabel("The outputs of pick");
    await expect(way).toHaveValue(says.startsWith("No") ? "" : "borrow");
    if (says.startsWith("No")) await way.selectOption("run");
    await confirm(page, "Start");
    await expect(page.getByRole("log")).toContainText(`${date} has ${date}`);
  }
  await button(page, "Debug this task").click();
  await dialog(page).getByLabel("Dry run").check();
  await confirm(page, "Start");
  await expect(page.locator(".result header")).toContainText("Dry run");
  await page.goto(`/pipelines?project=${project}`);
  await expect(page.getByTitle(/^2026-03-\d\d Succeeded$/)).toHaveCount(2);
});

test("a debugged task gets the outputs that it reads, and says if it did not run", async ({ page, server }) => {
  const project = await server.project({
    p: `tasks:
  - {name: count, shell: 'echo rows=7 > "$TIDEWAY_OUTPUT"'}
  - {name: report, needs: count, when: "\${count:rows} > 5", shell: "echo got \${count:rows}"}`,
  });
  await page.goto(`/pipelines/${project}/p/edit?task=report`);
  await button(page, "Debug this task").click();
  await expect(dialog(page)).toContainText("No kept run has them.");
  await confirm(page, "Start");
  await expect(page.getByRole("log")).toContainText("got 7");
  await setCode(field(page, "shell"), "echo again ${count:rows}");
  await button(page, "Debug this task").click();
  await expect(dialog(page).locator(".values")).toHaveText("count:rows7");
  await confirm(page, "Start");
  await expect(page.getByRole("log")).toContainText("again 7");
  const [newest] = (await server.call(`GET /runs?project=${project}`)).items;
  expect(newest.launch.only).toEqual(["report"]);
  await field(page, "when").fill("${count:rows} > 9");
  await debug(page);
  await expect(page.locator(".result")).toContainText("It did not run: its condition is false");
  await page.getByRole("link", { name: "Open the run" }).click();
  await expect(page.getByText("Chosen, but skipped: report")).toBeVisible();
});

test("a query's rows are kept only in a debug run, at most 100, and masked", async ({ server }) => {
  const script =
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150) SELECT i, ${secret:key} AS k FROM n";
  const project = await warehouse(server, `tasks: [{name: q, sql: {connection: db, script: "${script}"}}]`);
  await server.call(`PUT /projects/${project}/secrets/key`, { value: "hunter2-hunter2" });
  const resultOf = async (debug: boolean) => {
    const id = await server.start(project, "p", { debug });
    expect((await server.call(`GET /runs/${id}?wait=30`)).state).toBe("succeeded");
    return server.call(`GET /runs/${id}/tasks/q/result`);
  };
  const result = await resultOf(true);
  expect([result.columns, result.rows.length, result.count]).toEqual([["i", "k"], 100, 150]);
  expect(JSON.stringify(result)).not.toContain("hunter2");
  expect((await resultOf(false)).rows).toBeUndefined();
});

test("a trial runs a script that neither the project nor a draft then has", async ({ server }) => {
  const path = `/projects/${await warehouse(server, folder)}/pipelines/p`;
  const { id } = await server.call(`POST ${path}/trials`, {
    only: ["totals"],
    files: { "sql/totals.sql": "SELECT 7" },
  });
  await server.call(`GET /runs/${id}?wait=30`);
  expect((await server.call(`GET /runs/${id}/tasks/totals/result`)).rows).toMatchObject([[{ text: "7" }]]);
  expect((await server.call(`GET ${path}/draft/file?path=sql/totals.sql`)).source).toBe(files["sql/totals.sql"]);
});

test("a copy shows its progress", async ({ page, server }) => {
  const slowly = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i % 100 = 0";
  const copy = `{from: {connection: db, query: "${slowly}"}, to: {file: out.csv}}`;
  const source = `sql_tasks: {connection: db, files: sql}\ntasks: [{name: c, needs: orders, copy: ${copy}}]`;
  const id = await server.start(await warehouse(server, source), "p");
  await page.goto(`/runs/${id}?task=c`);
  await expect(page.locator("aside .notice")).toContainText(/\d rows/);
  await server.call(`POST /runs/${id}/cancel`, {});
  await expectState(page, "Cancelled");
});
