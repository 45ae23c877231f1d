import { expect } from "@playwright/test";
import { box, button, confirm, dialog, expectState, tab } from "./page";
import { test } from "./server";

test("run an example, follow a column, and repair its table", async ({ page, server }) => {
  await server.call("POST /examples/sales");
  await page.goto(`/runs/${await server.start("sales", "daily_sales", { date: "2024-03-01" })}`);
  await expectState(page, "Succeeded");
  await page.getByRole("link", { name: "Lineage" }).click();
  await page.getByLabel("Find a table").fill("daily_rev");
  await page.getByRole("link", { name: "daily_revenue" }).click();
  await button(page, "revenue").click();
  await expect(page.getByRole("row", { name: "orders.amount" })).toContainText("sum(amount)");
  await page.locator(".box", { has: page.getByText("orders", { exact: true }) }).click();
  await expect(page.getByRole("heading", { name: "orders.amount" })).toBeVisible();
  await tab(page, "Why").click();
  await page.getByLabel("Why is it late").fill("2024-03-01");
  await button(page, "Repair").click();
  await expect(dialog(page)).toContainText("aggregate");
  await confirm(page, "Run this plan");
  await expectState(page, "Succeeded");
});

test("the graph marks a table that is behind, rejected rows and a missing dependency", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, {
    source: `name: ${project}\nconnections: {db: "sqlite:marks.db"}`,
  });
  const run = async (name: string, date: string, tasks: string, state: string) => {
    await server.call(`PUT /projects/${project}/pipelines/${name}`, { source: `tasks: [${tasks}]` });
    await page.goto(`/runs/${await server.start(project, name, { date })}`);
    await expectState(page, state);
  };
  const sql = (query: string) => `{name: write, sql: {connection: db, script: "${query}"}}`;
  await run(
    "source",
    "2024-03-02",
    sql("create table spring (n int); insert into spring (n) values (null)"),
    "Succeeded",
  );
  const check = "{name: check, needs: write, check: {connection: db, table: river, rules: [{not_null: n}]}}";
  await run("reader", "2024-03-01", `${sql("create table river as select n from spring")}, ${check}`, "Failed");
  await box(page, "write").click();
  await tab(page, "Lineage").click();
  await page.getByRole("link", { name: "river" }).click();
  await expect(box(page, "river").getByRole("img", { name: "Behind its sources" })).toBeVisible();
  await expect(box(page, "river").getByRole("img", { name: "Rejected" })).toBeVisible();
  await expect(box(page, "spring").getByRole("img", { name: "Read without waiting" })).toBeVisible();
});

test("a task's files and addresses lead to their pages", async ({ page, server }) => {
  const project = await server.project({
    out: "tasks: [{name: a, shell: 'true', writes: [out/report.txt, /srv/报表 1.csv, 's3://lake/raw/orders']}]",
  });
  await page.goto(`/runs/${await server.start(project, "out")}?panel=lineage`);
  for (const name of ["out/report.txt", "/srv/报表 1.csv", "raw/orders"]) {
    await page.locator("aside").getByRole("link", { name }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
    await page.goBack();
  }
});

test("a box has a table's own name, and a file's whole name", async ({ page, server }) => {
  const project = await server.project({
    p: `tasks:
  - name: t
    shell: "true"
    reads: ["s3://lake/visits.csv"]
    writes: ["postgres://db.invalid:5432/warehouse.marts.visits_by_day"]`,
  });
  await server.call(`GET /runs/${await server.start(project, "p", { date: "2024-03-01" })}?wait=30`);
  await page.goto("/lineage?dataset=visits_by_day");
  await expect(box(page, "visits_by_day")).toContainText("2024-03-01 · marts");
  await expect(box(page, "visits.csv")).toBeVisible();
});

test("a much-read table keeps its newest date after an old one is written", async ({ page, server }) => {
  const table = "postgres://db.invalid:5432/warehouse.marts.popular";
  const readers = Array.from({ length: 25 }, (_, i) => `{name: r${i}, needs: w, shell: "true", reads: ["${table}"]}`);
  const project = await server.project({ p: `tasks: [{name: w, shell: "true", writes: ["${table}"]}, ${readers}]` });
  for (const date of ["2024-03-02", "2024-03-01"])
    await server.call(`GET /runs/${await server.start(project, "p", { date })}?wait=30`);
  await page.goto("/lineage?dataset=popular");
  await expect(box(page, "popular")).toContainText("2024-03-02");
});
