import { defineConfig } from "@playwright/test";
import { launchOptions } from "./browser.js";

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: !!process.env.CI,
  reporter: "list",
  // Only a failing test uses these up.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    locale: "en-GB",
    viewport: { width: 1440, height: 860 },
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    launchOptions,
  },
});
