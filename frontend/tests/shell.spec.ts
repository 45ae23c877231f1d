import { expect } from "@playwright/test";
import { zh } from "../src/i18n/zh";
import { descriptions } from "../src/i18n/zh-schema";
import { box, button, confirm, expectState, tab } from "./page";
import { password, test } from "./server";

test("a viewer signs in at a run's link, and sees no button that would be refused", async ({ page, server }) => {
  const project = await server.project({ gated: "tasks: [{name: gate, approval: {}}]" });
  const id = await server.start(project, "gated");
  await server.call("PUT /users/reader", { password });
  await server.call(`PUT /projects/${project}/members/reader?role=viewer`);
  await page.context().clearCookies();
  await page.goto(`/runs/${id}`);
  await page.getByLabel("User").fill("reader");
  await page.getByLabel("Password").fill("wrong");
  await button(page, "Sign in").click();
  await expect(page.getByRole("alert")).toContainText("wrong");
  await page.getByLabel("Password").fill(password);
  await button(page, "Sign in").click();
  await expect(box(page, "gate").getByRole("img")).toHaveAccessibleName("Waiting");
  await expect(page.getByText(/^(Approve|Reject|Pause|Cancel run|Skip|Temporal)$/)).toHaveCount(0);
  await page.getByRole("link", { name: `${project} / gated` }).click();
  await expect(tab(page, "Versions")).toBeVisible();
  await expect(page.locator(".page > header").locator("button, .button")).toHaveCount(0);
  await page.goto("/settings");
  await expect(tab(page, "Connections")).toBeVisible();
  for (const section of await page.getByRole("tablist").first().getByRole("tab").all()) {
    await section.click();
    await expect(page.getByText("Loading…")).toHaveCount(0);
    await expect(page.locator("main .card button, main [role=alert]")).toHaveCount(0);
  }
  await button(page, "Sign out").click();
  await expect(button(page, "Sign in")).toBeVisible();
});

test("Home leads to an approval", async ({ page, server }) => {
  const project = await server.project({ gated: "tasks: [{name: gate, approval: {}}]" });
  await server.start(project, "gated");
  await page.goto("/");
  await page.getByRole("row").filter({ hasText: "Approval" }).getByRole("link", { name: project }).click();
  await button(page, "Approve").click();
  await confirm(page, "Approve");
  await expectState(page, "Succeeded");
});

test("a lost connection says so and recovers", async ({ page, context }) => {
  await page.goto("/runs");
  await expect(tab(page, "Backfills")).toBeVisible();
  await context.setOffline(true);
  await expect(page.getByText("The connection is lost")).toBeVisible();
  await context.setOffline(false);
  await expect(page.getByText("The connection is lost")).toBeHidden();
});

test("the language and the theme are kept", async ({ page }) => {
  await page.goto("/nowhere");
  await button(page, "Light or dark").click();
  await button(page, "简体中文").click();
  await expect(page.getByText("此地址没有页面。")).toBeVisible();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});

test("every phrase has its Chinese, with the same values in it", () => {
  const slots = (text: string) => text.match(/\{\d\}/g)?.sort();
  for (const [english, chinese] of Object.entries(zh)) {
    if (english !== "YAML") expect(chinese, english).not.toBe(english);
    expect(slots(chinese), english).toEqual(slots(english));
  }
});

test("the keys of a file are described in Chinese, all of them", async ({ page, server }) => {
  const described = new Set<string>();
  const schemas = [await server.call("GET /schemas/pipeline"), await server.call("GET /schemas/project")];
  JSON.stringify(schemas, (key, value) => {
    if (key === "description" && typeof value === "string") described.add(value);
    return value;
  });
  expect(Object.keys(descriptions).sort()).toEqual([...described].sort());
  await page.goto(`/pipelines/${await server.project()}/hello/edit`);
  await button(page, "简体中文").click();
  await expect(page.getByText("流水线的用途。")).toBeVisible();
});

test("a page of something that is not there says so", async ({ page }) => {
  for (const path of [
    "/runs/none",
    "/pipelines/no/such",
    "/backfills/none",
    "/repairs/none",
    "/lineage?dataset=none",
  ]) {
    await page.goto(path);
    await expect(page.getByRole("alert"), path).toContainText(/none|such|"no"/);
  }
});
