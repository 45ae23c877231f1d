import { expect } from "@playwright/test";
import { box, button, confirm, dialog, expectCode, expectState, field, tab } from "./page";
import { test } from "./server";

const settings = `
templates:
  pair:
    params: {word: null}
    tasks:
      - {name: say, shell: "echo \${word}"}
      - {name: done, needs: say, noop: {}}
`;

const source = `x-patient: &patient {retries: 2} # shared
params: {days: 3, region: eu}
param_types: {days: {type: integer, min: 1, max: 31}, region: {choices: [eu, us]}}
tasks:
  - {name: first, use: pair, with: {word: "\${region}"}, <<: *patient}
  - {name: last, needs: first.say, shell: 'echo "nothing new" > "$TIDEWAY_SKIP"'}
`;

test("typed parameters have choices and bounds, and a use is one box until it is opened", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, { source: settings });
  await server.call(`PUT /projects/${project}/pipelines/typed`, { source });
  await page.goto(`/pipelines/${project}/typed`);
  await button(page, "Start a run").click();
  await dialog(page).getByLabel("days").fill("32");
  await confirm(page, "Start");
  await expect(dialog(page).locator("input:invalid")).toHaveAttribute("max", "31");
  await dialog(page).getByLabel("days").fill("7");
  await dialog(page).getByLabel("region").selectOption("us");
  await confirm(page, "Start");
  await expectState(page, "Succeeded");
  await expect(page.locator(".page > header")).toContainText("days=7, region=us");
  await expect(page.locator(".box")).toHaveCount(2);
  await box(page, "first").click();
  await expect(box(page, "first.done")).toBeVisible();
  await expect(page.getByRole("log")).toContainText("us");
  await button(page, "Fold first").click();
  await box(page, "last").click();
  await expect(page.getByText("It skipped itself: nothing new")).toBeVisible();
});

test("a list with choices has a tick for each", async ({ page, server }) => {
  const project = await server.project({
    p: `params: {regions: [eu, us]}
param_types: {regions: {type: list, choices: [eu, us, apac]}}
tasks: [{name: a, shell: "echo \${regions}"}]`,
  });
  await page.goto(`/pipelines/${project}/p?dialog=Start+a+run`);
  await dialog(page).getByLabel("eu", { exact: true }).uncheck();
  await dialog(page).getByLabel("apac").check();
  await confirm(page, "Start");
  await box(page, "a").click();
  await expect(page.getByRole("log")).toHaveText("us apac");
});

test("the editor changes a use, and keeps the rest of its file", async ({ page, server }) => {
  const project = await server.project();
  await server.call(`PUT /projects/${project}/file`, { source: settings });
  await server.call(`PUT /projects/${project}/pipelines/typed`, { source });
  await page.goto(`/pipelines/${project}/typed/edit`);
  await expect(page.locator(".react-flow__edge")).toHaveCount(1);
  await box(page, "first").click();
  await expect(page.getByText("Its arguments: word.")).toBeVisible();
  await field(page, "Value").fill("hello");
  await field(page, "name").fill("greet");
  await field(page, "name").press("Enter");
  await tab(page, "YAML").click();
  await expectCode(field(page, "YAML"), source.replaceAll("first", "greet").replace("${region}", "hello"));
  await expect(page.getByText("No problems")).toBeVisible();
  await tab(page, "Task").click();
  await button(page, "Debug this task").click();
  await confirm(page, "Start");
  await expectState(page, "Succeeded");
  await expect(box(page, "last").getByRole("img", { name: "Disabled" })).toBeVisible();
});
