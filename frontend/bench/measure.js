// Takes one measure of a page for the benchmarks in ../../bench, and prints its figures by unit.
/* global document, MutationObserver, performance, requestAnimationFrame */
import { chromium } from "@playwright/test";
import process from "node:process";
import { launchOptions } from "../browser.js";

const [measure, url] = process.argv.slice(2);
const browser = await chromium.launch(launchOptions);
const page = await browser.newPage({
  locale: "en-GB",
  viewport: { width: 1440, height: 860 },
  extraHTTPHeaders: { Authorization: `Bearer ${process.env.TIDEWAY_TOKEN}` },
});

const devtools = await page.context().newCDPSession(page);
await devtools.send("Performance.enable", { timeDomain: "threadTicks" });

/** mainThreadSeconds is the processor time of the page so far, which other work on the machine does not stretch. */
async function mainThreadSeconds() {
  const { metrics } = await devtools.send("Performance.getMetrics");
  return metrics.find((metric) => metric.name === "TaskDuration").value;
}

/** painted waits for a condition and for the frame that shows it, and gives the seconds since the page was asked for. */
async function painted(condition) {
  await page.waitForFunction(condition);
  return page.evaluate(async () => {
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() / 1000;
  });
}

/** pan drags the graph a step in each frame, and gives the frames per second. */
async function pan() {
  const { x, y } = await page.locator(".react-flow").boundingBox();
  const viewport = page.locator(".react-flow__viewport");
  const before = await viewport.getAttribute("style");
  await page.mouse.move(x + 4, y + 4);
  await page.mouse.down({ button: "middle" });
  const rate = await page.evaluate(
    async ([x, y]) => {
      const [frames, view] = [120, document.defaultView];
      const began = performance.now();
      for (let i = 1; i <= frames; i++) {
        view.dispatchEvent(new view.MouseEvent("mousemove", { view, clientX: x + 2 * i, clientY: y + i }));
        await new Promise(requestAnimationFrame);
      }
      return (1000 * frames) / (performance.now() - began);
    },
    [x + 4, y + 4],
  );
  if ((await viewport.getAttribute("style")) === before) throw new Error("The graph did not move.");
  await page.mouse.up({ button: "middle" });
  return rate;
}

const measures = {
  async weight() {
    await page.getByRole("heading", { level: 1 }).waitFor();
    await page.waitForLoadState("networkidle");
    const scripts = await page.evaluate(() =>
      performance.getEntriesByType("resource").flatMap((e) => (e.name.endsWith(".js") ? e.encodedBodySize : [])),
    );
    return { "KB-script": scripts.reduce((a, b) => a + b) / 1000 };
  },

  async graph() {
    // All of a graph this large fits only as an overview, in which each box and link is one piece of a path.
    const drawn = await painted(() => {
      const pieces = (path) => document.querySelector(path)?.getAttribute("d").split("M").length - 1;
      return (
        pieces(".overview .boxes") === 1000 &&
        pieces(".overview .links") === 1950 &&
        document.querySelector(".overview .boxes").getBoundingClientRect().width < 1440
      );
    });
    const cpu = await mainThreadSeconds();
    const whole = await pan();
    await page.getByRole("button", { name: "Fit to view" }).click();
    while (await page.locator(".overview").count()) await page.getByRole("button", { name: "Zoom in" }).click();
    await page.locator(".box").first().waitFor();
    return { "s-drawn": drawn, "s-cpu": cpu, "fps-whole": whole, "fps-close": await pan() };
  },

  async log() {
    const showsEnd = () => document.querySelector("[role=log]")?.textContent.includes("the last line");
    const opened = await painted(showsEnd);
    const cpu = await mainThreadSeconds();
    await page.getByRole("tab", { name: "Outputs" }).click();
    const clicked = await painted(() => !document.querySelector("[role=log]"));
    await page.getByRole("tab", { name: "Log" }).click();
    const asked = await painted(showsEnd);
    await page.getByLabel("Search the log").fill("last line");
    const found = await painted(() => document.querySelector("[role=log]").textContent.startsWith("1000001: "));
    return { "s-from-link": opened, "s-from-tab": asked - clicked, "s-cpu": cpu, "s-searched": found - asked };
  },

  async data() {
    // Every row is there, and those on the screen have all their cells.
    const shown = await painted(() => {
      if (document.querySelectorAll("[role=rowheader]").length !== 500) return false;
      const last = [...document.querySelectorAll(".data-grid .cell")].at(-1).closest("[role=row]");
      return (
        last.querySelectorAll(".cell").length === 60 &&
        last.getBoundingClientRect().bottom > document.defaultView.innerHeight
      );
    });
    return { "s-shown": shown, "s-cpu": await mainThreadSeconds() };
  },

  async change() {
    await page.getByRole("button", { name: "Approve" }).click();
    const seen = await page.evaluateHandle(() => {
      const seen = {};
      new MutationObserver(() => {
        for (const box of document.querySelectorAll(".box.good")) seen[box.title] ??= Date.now();
      }).observe(document.body, { subtree: true, attributes: true });
      return seen;
    });
    await page.getByRole("dialog").getByRole("button", { name: "Approve" }).click();
    await page.waitForFunction((seen) => seen.t10, seen);
    const { tasks } = await (await page.request.get(url.replace("/runs/", "/api/v1/runs/"))).json();
    const times = await seen.jsonValue();
    const delays = tasks.map((task) => (times[task.name] - Date.parse(task.ended_at)) / 1000);
    return { "s-worst": Math.max(...delays), "s-mean": delays.reduce((a, b) => a + b) / delays.length };
  },
};

try {
  await page.goto(url, { waitUntil: "commit" });
  process.stdout.write(JSON.stringify(await measures[measure]()));
} finally {
  await browser.close();
}
