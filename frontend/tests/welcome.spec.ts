import { expect } from "@playwright/test";
import { button, confirm, expectState, field } from "./page";
import { test } from "./server";

test.use({ serverName: "empty" });

test("an empty server offers an example that runs, and makes a project", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("region", { name: "warehouse" }).getByRole("button").click();
  await expect(page.getByRole("link", { name: "shop" })).toBeVisible();
  await page.getByRole("link", { name: "Home" }).click();
  await expect(page.getByText("Nothing needs you now.")).toBeVisible();
  await page.getByRole("link", { name: "Pipelines" }).click();
  await button(page, "New project").click();
  await field(page, "Name").fill("数据");
  await confirm(page, "Create");
  await expect(page.getByRole("region", { name: "数据" })).toContainText("hello");
  await button(page, "New project").click();
  await confirm(page, "Add sales");
  await expect(page.getByRole("link", { name: "daily_sales" })).toBeVisible();
  await page.getByLabel("Project").selectOption("warehouse");
  await page.getByRole("link", { name: "shop" }).click();
  await button(page, "Start a run").click();
  await confirm(page, "Start");
  await expectState(page, "Succeeded");
});
