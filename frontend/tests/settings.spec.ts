import { expect, type Page } from "@playwright/test";
import { button, confirm, dialog, expectCode, field, setCode, tab } from "./page";
import { password, test } from "./server";

async function add(page: Page, section: string, name: string, fill: () => Promise<unknown>) {
  await tab(page, section).click();
  await button(page, "Add").click();
  await field(page, "Name").first().fill(name);
  await fill();
  await confirm(page, "Save");
  await expect(dialog(page)).toBeHidden();
  await expect(page.getByRole("cell", { name, exact: true })).toBeVisible();
}

test("forms define a project's objects, and leave the rest of its file alone", async ({ page, server }) => {
  const project = await server.project();
  const head = `name:   ${project}   # ours\n`;
  await server.call(`PUT /projects/${project}/file`, { source: head });
  await page.goto(`/settings?project=${project}`);
  await add(page, "Connections", "local", () => field(page, "url").fill("sqlite:local.db"));
  await button(page, "Test").click();
  await expect(page.locator(".notice.good")).toBeVisible();
  await add(page, "Pools", "narrow", () => page.getByLabel("Slots").fill("2"));
  await expect(page.getByRole("row", { name: "narrow" })).toContainText("0 of 2");
  await add(page, "Environments", "tools", () => setCode(field(page, "setup"), "umask 022"));
  await add(page, "Business dates", "books", () => field(page, "start").fill("2024-03-01"));
  await add(page, "Alerts", "oncall", () => field(page, "Address").fill("a@example.com, b@example.com"));
  expect(await server.file(project)).toBe(`${head}connections:
  local:
    url: sqlite:local.db
pools:
  narrow: 2
environments:
  tools:
    setup: umask 022
business_dates:
  books:
    start: 2024-03-01
alert_groups:
  oncall:
    - email: [a@example.com, b@example.com]
`);
  await button(page, "Remove").click();
  await confirm(page, "Remove");
  await expect.poll(() => server.file(project)).not.toContain("oncall");
});

test("a day that is clicked out of a calendar leaves a schedule's next fire times", async ({ page, server }) => {
  const project = await server.project();
  const year = new Date().getFullYear() + 1;
  const firstMonday = 1 + ((8 - new Date(year, 5, 1).getDay()) % 7);
  const [monday, tuesday] = [0, 1].map((days) => `${year}-06-0${firstMonday + days}`);
  await page.goto(`/settings?project=${project}`);
  await add(page, "Calendars", "trading", async () => {
    await button(page, "Next").click();
    await button(page, monday).click();
    await expect(button(page, monday)).toHaveAttribute("aria-pressed", "false");
  });
  await add(page, "Schedules", "morning", async () => {
    const next = page.getByRole("region", { name: "Next fire times" });
    await field(page, "cron").fill("61 * * * *");
    await expect(next.getByRole("alert")).toContainText("61");
    await page.getByLabel("Repeats").selectOption("Weekly");
    await page.getByLabel("Time", { exact: true }).fill("06:30");
    await page.getByLabel("Fri").uncheck();
    await expect(field(page, "cron")).toHaveValue("30 6 * * 1,2,3,4");
    await page.getByLabel("timezone").fill("Asia/Shanghai");
    await page.getByLabel("calendar", { exact: true }).selectOption("trading");
    await page.getByText("More options of schedule").click();
    await field(page, "from").fill(monday);
    await expect(next.locator("time").first()).toHaveText(`${tuesday} 06:30:00 UTC+08:00 Tue`);
  });
});

test("project.yaml keeps unsaved work over a reload, shows a colleague's change, and hides a password", async ({
  page,
  server,
}) => {
  const project = await server.project();
  await page.goto(`/settings?project=${project}&tab=files`);
  const file = field(page, "project.yaml");
  const mine = `name: ${project}\nconnections: {dw: "postgres://etl:hunter2@db.invalid/dw"}\n`;
  await setCode(file, mine);
  await server.call(`PUT /projects/${project}/file`, { source: `name: ${project}\npools: {theirs: 1}` });
  await page.reload();
  await expectCode(file, mine);
  await button(page, "Compare").click();
  await page.getByLabel("Keep mine").check();
  await confirm(page, "Merge");
  await button(page, "Apply").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  await expect(file).toContainText("postgres://etl:sealed-");
});

test("a change is refused if its path is not a file's, or if a draft would not fit it", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, { source: `name: ${project}\npools: {narrow: 1}` });
  await server.call(`PUT /projects/${project}/pipelines/hello/draft`, {
    source: "tasks: [{name: a, pool: narrow, shell: date}]",
  });
  await page.goto(`/settings?project=${project}&tab=pools`);
  await button(page, "Remove").click();
  await confirm(page, "Remove");
  await expect(page.getByRole("alert")).toContainText("the draft of hello does not fit");
  for (const [path, refusal] of [
    ["../a.sql", "a path within the project"],
    ["project.yaml/a.sql", "beside project.yaml"],
  ]) {
    await page.goto(`/settings?project=${project}&tab=files&file=${path}`);
    await setCode(field(page, path), "select 1");
    await button(page, "Apply").click();
    await expect(page.getByRole("alert")).toContainText(refusal);
  }
});

test("a secret, a resource, a person and a token are added, and the audit trail has them", async ({ page, server }) => {
  const project = await server.project();
  await page.goto(`/settings?project=${project}`);
  await add(page, "Secrets", "key", () => page.getByLabel("Value").fill("a secret value"));
  await tab(page, "Resources").click();
  await button(page, "Upload").click();
  await dialog(page)
    .getByLabel("File", { exact: true })
    .setInputFiles({ name: "job.jar", mimeType: "application/zip", buffer: Buffer.alloc(123) });
  await confirm(page, "Upload");
  await expect(page.getByRole("row", { name: "job.jar" })).toContainText("123");
  await add(page, "People", "analyst", () => page.getByLabel("New password").fill("another long password"));
  await tab(page, "Account and tokens").click();
  await button(page, "New token").click();
  await field(page, "Name").fill("deploys");
  await confirm(page, "Create");
  await expect(page.getByText("Copy the token now")).toBeVisible();
  await tab(page, "Audit trail").click();
  await expect(page.getByRole("row", { name: `${project}/secrets/key` })).toContainText("admin");
});

test("import a DolphinScheduler export, after a trial", async ({ page }) => {
  const exported = [
    {
      processDefinition: { code: 1, name: "nightly" },
      taskDefinitionList: [{ code: 2, name: "load", taskType: "SHELL", taskParams: { rawScript: "echo moved" } }],
    },
  ];
  await page.goto("/settings?tab=import");
  await page.getByLabel("Comes from").selectOption("dolphinscheduler");
  await field(page, "Project").fill("moved");
  const choose = (text: string) =>
    page
      .getByLabel("File", { exact: true })
      .setInputFiles({ name: "nightly.json", mimeType: "application/json", buffer: Buffer.from(text) });
  await choose("[{");
  await button(page, "Import").click();
  await expect(page.getByRole("alert")).toContainText("nightly.json");
  await choose(JSON.stringify(exported));
  await button(page, "Import").click();
  await expect(page.getByText("Nothing has been changed.")).toBeVisible();
  await page.getByLabel("Only show what would happen").uncheck();
  await button(page, "Import").click();
  await page.getByRole("link", { name: "nightly" }).click();
  await expect(page.locator(".box")).toContainText("load");
});

test("a secret keeps its line breaks, and Add does not replace it", async ({ page, server }) => {
  const project = await server.project({
    lines: `tasks: [{name: a, env: {KEY: "\${secret:key}"}, shell: 'echo "lines=$(echo "$KEY" | wc -l) bytes=$(echo "$KEY" | wc -c)"'}]`,
  });
  await page.goto(`/settings?project=${project}`);
  await add(page, "Secrets", "key", () => page.getByLabel("Value").fill("first line\nsecond line\nthird line"));
  await button(page, "Add").click();
  await field(page, "Name").fill("key");
  await page.getByLabel("Value").fill("another value");
  await confirm(page, "Save");
  await expect(page.getByRole("alert")).toHaveText("That name is taken.");
  await page.goto(`/runs/${await server.start(project, "lines")}`);
  await expect(page.getByRole("log")).toContainText("lines=3 bytes=34");
});

test("a form's work outlives a reload, but a secret's value is never kept", async ({ page, server }) => {
  await page.goto(`/settings?project=${await server.project()}&tab=environments&dialog=Add`);
  await field(page, "Name").fill("tools");
  await setCode(field(page, "setup"), "umask 022");
  await page.reload();
  await expect(field(page, "Name")).toHaveValue("tools");
  await expectCode(field(page, "setup"), "umask 022");
  await confirm(page, "Close");
  await tab(page, "Secrets").click();
  await button(page, "Add").click();
  await expect(field(page, "Name")).toHaveValue("");
  await page.getByLabel("Value").fill("not to be stored");
  await field(page, "Name").fill("key");
  const stored = () => page.evaluate(() => JSON.stringify(sessionStorage));
  await expect.poll(stored).toContain("key");
  expect(await stored()).not.toContain("not to be stored");
});

test("a file is removed, and an upload replaces another only if told to", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file?path=spare.sql`, { source: "select 1" });
  await page.goto(`/settings?project=${project}&tab=files&file=spare.sql`);
  await button(page, "Remove").click();
  await confirm(page, "Remove");
  await expect(page.getByLabel("File", { exact: true }).locator("option")).toHaveText(["project.yaml"]);
  await tab(page, "Resources").click();
  const upload = async (size: number) => {
    await button(page, "Upload").click();
    const file = { name: "job.jar", mimeType: "application/zip", buffer: Buffer.alloc(size) };
    await dialog(page).getByLabel("File", { exact: true }).setInputFiles(file);
    await confirm(page, "Upload");
  };
  await upload(123);
  await expect(page.getByRole("row", { name: "job.jar" })).toContainText("123");
  await upload(456);
  await expect(page.getByRole("alert")).toHaveText("That name is taken.");
  await page.getByLabel("Replace a file").check();
  await confirm(page, "Upload");
  await expect(page.getByRole("row", { name: "job.jar" })).toContainText("456");
});

test("an owner sees that a change has cost a project its trust, and an administrator gives and withdraws it", async ({
  page,
  server,
}) => {
  const project = await server.project();
  const trusted = async () => (await server.call(`GET /projects/${project}`)).trusted;
  const signIn = (user: string) => page.request.post("/api/v1/auth/sign-in", { data: { user, password } });
  const status = page.locator(".card .notice");
  await server.call("PUT /users/lead", { password });
  await server.call(`PUT /projects/${project}/members/lead?role=owner`);

  await signIn("lead");
  await page.goto(`/settings?project=${project}&tab=trust`);
  await expect(status).toContainText("is trusted");
  await add(page, "Pools", "narrow", () => page.getByLabel("Slots").fill("2"));
  await tab(page, "Trust").click();
  await expect(status).toContainText("is not trusted");
  await expect(page.locator("main .card button")).toHaveCount(0);

  await signIn("admin");
  await page.reload();
  await button(page, "Trust this project").click();
  await confirm(page, "Trust this project");
  await expect(status).toContainText("is trusted");
  expect(await trusted()).toBe(true);

  await button(page, "简体中文").click();
  await expect(status).toContainText("已受信任");
  await button(page, "撤销信任").click();
  await confirm(page, "撤销信任");
  await expect(status).toContainText("未受信任");
  expect(await trusted()).toBe(false);
});
