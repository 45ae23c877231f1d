import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";

const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));

/** The tests and the benchmarks use the system's Chromium, and download none. */
export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
  args: ["--disable-gpu", "--disable-quic"],
};
