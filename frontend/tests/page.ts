import { expect, type Locator, type Page } from "@playwright/test";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const tab = (page: Page, name: string) => page.getByRole("tab", { name, exact: true });
export const box = (page: Page, name: string) => page.locator(`.box[title="${name}"]`);
export const confirm = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
export const expectState = (page: Page, state: string) =>
  expect(page.locator(".page > header .badge")).toHaveText(state);
export const dialog = (page: Page) => page.getByRole("dialog");
export const field = (page: Page, name: string) => page.getByRole("textbox", { name, exact: true });

/** expectCode compares all the text of a code editor, which draws each line apart. */
export const expectCode = (editor: Locator, text: string) =>
  expect.poll(async () => (await editor.locator(".cm-line").allTextContents()).join("\n")).toBe(text);

/** setCode replaces the text of a code editor as a paste would. */
export async function setCode(editor: Locator, text: string) {
  await editor.press("ControlOrMeta+a");
  await editor.evaluate((element, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  }, text);
}
