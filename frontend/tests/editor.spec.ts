import { expect, type Page } from "@playwright/test";
import { box, button, confirm, dialog, expectCode, expectState, field, setCode, tab } from "./page";
import { test } from "./server";

const yaml = (page: Page) => page.getByRole("textbox", { name: "YAML" });
const connect = (page: Page, from: string, to: string) =>
  box(page, from).locator(".source").dragTo(box(page, to).locator(".target"), { steps: 5 });

test("build a pipeline by dragging, publish it and run it", async ({ page, server }) => {
  await page.goto(`/pipelines?project=${await server.project({ other: "tasks: [{name: a, noop: {}}]" })}`);
  await button(page, "New pipeline").click();
  await page.getByRole("dialog").getByLabel("Name").fill("Other");
  await button(page, "Open the editor").click();
  await expect(page.getByRole("dialog")).toContainText("differs from other only by case");
  await page.getByRole("dialog").getByLabel("Name").fill("drawn");
  await confirm(page, "Open the editor");
  for (const script of ["echo one", "echo two"]) {
    await button(page, "shell").dragTo(page.getByRole("group", { name: "Canvas" }));
    await field(page, "shell").press("x");
    await field(page, "shell").press("Backspace");
    await field(page, "shell").pressSequentially(script);
  }
  await connect(page, "shell", "shell_2");
  await expect(page.locator(".react-flow__edge")).toHaveCount(1);
  await connect(page, "shell_2", "shell");
  await expect(page.getByText("that would close a cycle")).toBeVisible();
  await tab(page, "YAML").click();
  await expectCode(
    yaml(page),
    "tasks:\n  - name: shell\n    shell: echo one\n  - name: shell_2\n    shell: echo two\n    needs: shell\n",
  );
  await button(page, "Publish").click();
  await page.getByLabel("What changed").fill("First");
  await confirm(page, "Publish");
  await button(page, "Start a run").click();
  await confirm(page, "Start");
  await expectState(page, "Succeeded");
  await expect(page.getByRole("log")).toContainText("one");
});

const typed = `# Why this exists.
params:
  month: 08      # not eight
  rate: 1.10
  answer: no
  must:
  also: null
description: >
  Folded over
  two lines.
labels: [ one,
  two ]
tasks:
  # The first.
  - {name: a, shell: 'echo "\${month}"'}

  - name: b
    needs: [a] # in order
    shell: |
      echo \${a:rows}
`;

test("a form's change keeps the rest as typed, survives a reload, and can be rolled back", async ({ page, server }) => {
  const project = await server.project({ kept: typed });
  await page.goto(`/pipelines/${project}/kept/edit`);
  await box(page, "a").dblclick();
  await page.getByLabel("name", { exact: true }).fill("first");
  await tab(page, "YAML").click();
  const renamed = typed.replace("name: a,", "name: first,").replace("[a]", "[first]").replace("{a:", "{first:");
  await expectCode(yaml(page), renamed);
  await button(page, "Undo").click();
  await expectCode(yaml(page), typed);
  await setCode(yaml(page), renamed.replace("[first]", "[frist]"));
  await expect(page.getByRole("alert").first()).toContainText('unknown task "frist"');
  await expect(page.locator(".cm-lintRange-error").first()).toHaveText("frist");
  await setCode(yaml(page), renamed);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await page.reload();
  await expectCode(yaml(page), renamed);
  await button(page, "Publish").click();
  await expect(page.locator(".diff")).toContainText("+    needs: [first]");
  await page.getByLabel("What changed").fill("Rename");
  await page.reload();
  await expect(page.getByLabel("What changed")).toHaveValue("Rename");
  await confirm(page, "Publish");
  await tab(page, "Versions").click();
  await button(page, "Roll back").click();
  await confirm(page, "Roll back");
  await expect(page.getByRole("region", { name: "Version 3" })).toContainText("needs: [a]");
});

test("debug a selection of a draft's tasks", async ({ page, server }) => {
  const project = await server.project({
    three: "tasks: [{name: a, noop: {}}, {name: b, noop: {}}, {name: c, shell: exit 1}]",
  });
  await page.goto(`/pipelines/${project}/three/edit`);
  await button(page, "noop").click();
  await box(page, "a").click({ modifiers: ["Shift"] });
  await button(page, "Debug these 2 tasks").click();
  await expect(dialog(page).getByRole("group", { name: "Only these tasks" }).getByLabel("noop")).toBeChecked();
  await confirm(page, "Start");
  await expectState(page, "Succeeded");
  await expect(page.locator(".box.good b")).toHaveText(["a", "noop"]);
});

test("the keyboard alone removes a link and a task, and takes that back", async ({ page, server }) => {
  const project = await server.project({
    two: "tasks:\n    - name: a\n      noop:\n    - name: b\n      needs: a\n      noop:\n",
  });
  await page.goto(`/pipelines/${project}/two/edit?panel=yaml`);
  await page.locator(".react-flow__edge").press("Enter");
  await page.keyboard.press("Delete");
  await expectCode(yaml(page), "tasks:\n    - name: a\n      noop:\n    - name: b\n      noop:\n");
  await page.getByRole("group", { name: "a", exact: true }).press("Enter");
  await page.keyboard.press("Delete");
  await expect(box(page, "a")).toBeHidden();
  await page.keyboard.press("ControlOrMeta+z");
  await expect(box(page, "a")).toBeVisible();
});

test("no link hides behind a task that it passes", async ({ page, server }) => {
  const project = await server.project({
    past: "tasks: [{name: a, noop: {}}, {name: b, needs: a, noop: {}}, {name: c, needs: [a, b], noop: {}}]",
  });
  await page.goto(`/pipelines/${project}/past/edit`);
  const long = page.getByRole("group", { name: "a → c" }).locator("path").first();
  await expect(long).toBeAttached();
  const middle = () =>
    long.evaluate((path: SVGPathElement) => {
      const { x, y } = path
        .getPointAtLength(path.getTotalLength() / 2)
        .matrixTransform(path.getScreenCTM() ?? undefined);
      return document.elementFromPoint(x, y)?.closest("[aria-label]")?.ariaLabel;
    });
  await expect.poll(middle).toBe("a → c");
});

test("a schedule of its own begins as the project's that it had", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, {
    source: "schedules:\n  nightly: {cron: 30 4 * * *, timezone: Asia/Tokyo}\n",
  });
  await server.call(`PUT /projects/${project}/pipelines/p`, {
    source: "schedule: nightly\ntasks: [{name: a, noop: {}}]\n",
  });
  await page.goto(`/pipelines/${project}/p/edit`);
  await page.getByLabel("Schedule", { exact: true }).selectOption("Its own");
  await tab(page, "YAML").click();
  await expectCode(yaml(page), "schedule: {cron: 30 4 * * *, timezone: Asia/Tokyo}\ntasks: [{name: a, noop: {}}]\n");
});

test("forms write a schedule and a parameter", async ({ page, server }) => {
  const project = await server.project({ plain: "tasks: [{name: a, noop: {}}]\n" });
  await page.goto(`/pipelines/${project}/plain/edit`);
  await page.getByLabel("Schedule", { exact: true }).selectOption("Its own");
  await page.getByLabel("Repeats").selectOption("Hourly");
  await page.getByLabel("At minute").selectOption("7");
  await expect(page.getByRole("region", { name: "Next fire times" }).locator("time")).toHaveText(
    Array(5).fill(/:07:00 UTC/),
  );
  await page.getByRole("group", { name: "params" }).getByRole("button", { name: "Add" }).click();
  await field(page, "Name").fill("month");
  await field(page, "Value").fill("08");
  await tab(page, "YAML").click();
  await expectCode(yaml(page), "tasks: [{name: a, noop: {}}]\nschedule:\n  cron: 7 * * * *\nparams:\n  month: 08\n");
  await tab(page, "Pipeline").click();
  await page.getByLabel("Required").check();
  await tab(page, "YAML").click();
  await expect(yaml(page)).toContainText("month: null");
});

test("a warning about SQL appears as it is typed", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, { source: `name: ${project}\nconnections: {db: "sqlite:x.db"}` });
  await page.goto(`/pipelines/${project}/fresh/edit`);
  await button(page, "sql").click();
  await page.getByLabel("connection", { exact: true }).selectOption("db");
  await setCode(field(page, "script"), "delete from orders");
  await expect(page.locator(".problems .notice.warn").first()).toContainText(/fresh.pipeline.yaml:5:.*WHERE/);
});

test("a task's SQL file is checked as it is typed, and the pipeline's draft outlives its change under Files", async ({
  page,
  server,
}) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, { source: `name: ${project}\nconnections: {db: "sqlite:x.db"}` });
  await server.call(`PUT /projects/${project}/file?path=sql/a.sql`, { source: "select 1" });
  const path = `/projects/${project}/pipelines/query`;
  const source = "tasks: [{name: a, sql: {connection: db, file: sql/a.sql}}]";
  await server.call(`PUT ${path}`, { source });
  await server.call(`PUT ${path}/draft`, { source: `${source} # drafted` });
  await page.goto(`/pipelines/${project}/query/edit?task=a`);
  await button(page, "Open sql/a.sql").click();
  await setCode(field(page, "sql/a.sql"), "delete from orders");
  await expect(page.locator(".notice.warn").first()).toContainText(/sql\/a.sql:1:.*WHERE/);
  await page.goto(`/settings?project=${project}&tab=files&file=sql/a.sql`);
  await setCode(field(page, "sql/a.sql"), "delete from orders");
  await expect(page.locator(".notice.warn").first()).toContainText(/sql\/a.sql:1:.*WHERE/);
  await setCode(field(page, "sql/a.sql"), "select 2");
  await button(page, "Apply").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  expect((await server.call(`GET ${path}/diff`)).text).toContain("+select 2");
  expect((await server.call(`GET ${path}/draft`)).source).toBe(`${source} # drafted`);
});

test("a list is edited an item at a time", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, { source: `name: ${project}\nconnections: {db: "sqlite:x.db"}` });
  const head = "tasks:\n  - name: a\n    check:\n      connection: db\n      table: t\n      rules:\n";
  await server.call(`PUT /projects/${project}/pipelines/rules`, { source: `${head}        - not_null: id\n` });
  await page.goto(`/pipelines/${project}/rules/edit?task=a`);
  const add = (list: string) => page.getByRole("group", { name: list }).getByRole("button", { name: "Add" }).last();
  await add("not_null").click();
  await field(page, "not_null 2").fill("08");
  await add("rules").click();
  await field(page, "condition").fill("amount > 0");
  await button(page, "Remove not_null 1").click();
  await tab(page, "YAML").click();
  await expectCode(yaml(page), `${head}        - not_null:\n            - 08\n        - condition: amount > 0\n`);
});

test("an item can be emptied and typed again, however its list is written", async ({ page, server }) => {
  const source = (command: string, writes: string) =>
    `tasks:\n  - name: a\n    command: ${command}\n    writes: ${writes}\n`;
  const project = await server.project({ lists: source("[echo, b, c]", "[a.txt, b.txt]") });
  const retype = async (item: string, text: string) => {
    await field(page, item).press("ControlOrMeta+a");
    await page.keyboard.press("Backspace");
    await page.keyboard.type(text);
  };
  const expectSource = async (command: string, writes: string) => {
    await tab(page, "YAML").click();
    await expectCode(yaml(page), source(command, writes));
    await tab(page, "Task").click();
  };
  await page.goto(`/pipelines/${project}/lists/edit?task=a`);
  await retype("command 2", "null");
  await retype("command 3", "");
  await retype("writes 1", "c.txt");
  await page.getByRole("group", { name: "command" }).getByRole("button", { name: "Add" }).click();
  await page.keyboard.type("08");
  await expectSource('[echo, "null", "", 08]', "[c.txt, b.txt]");
  for (let left = 4; left > 0; left--) await button(page, "Remove command 1").click();
  await retype("command 1", "date");
  await expectSource("date", "[c.txt, b.txt]");
});

test("closing a dialog leaves the one beneath it, and gives back the focus", async ({ page, server }) => {
  const project = await server.project();
  const file = `PUT /projects/${project}/file`;
  await server.call(`${file}?path=a.sql`, { source: "select 1" });
  await server.call(`PUT /projects/${project}/pipelines/q`, {
    source: "tasks: [{name: a, spark: {sql_file: a.sql}}]",
  });
  await page.goto(`/pipelines/${project}/q/edit?task=a&dialog=Open+a.sql`);
  await setCode(field(page, "a.sql"), "select 2");
  await expect(button(page, "Apply")).toBeEnabled();
  await server.call(`${file}?path=a.sql`, { source: "select 3" });
  await page.reload();
  await button(page, "Compare").click();
  await expect(page.locator(".overlap")).toContainText("select 3");
  await page.keyboard.press("Escape");
  await expect(button(page, "Compare")).toBeFocused();
  await confirm(page, "Close");
  await button(page, "Debug").press("Enter");
  await confirm(page, "Close");
  await expect(button(page, "Debug")).toBeFocused();
});
