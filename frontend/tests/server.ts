import { test as base, expect, request, type APIRequestContext } from "@playwright/test";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const password = "a long test password";

/** Server is a real Tideway, with an administrator's hold on its API. */
export class Server {
  constructor(
    readonly url: string,
    private readonly api: APIRequestContext,
  ) {}

  async call(line: string, data?: object | string) {
    const [method, path] = line.split(" ");
    const answer = await this.api.fetch(`/api/v1${path}`, {
      method,
      data,
      headers: { "Content-Type": "application/json" },
    });
    expect(answer.ok(), `${line}: ${await answer.text()}`).toBe(true);
    return answer.status() === 204 ? undefined : answer.json();
  }

  /** project makes a new project with these pipelines, and gives its name. */
  async project(pipelines: Record<string, string> = {}) {
    const project = `p${randomUUID().slice(0, 8)}`;
    await this.call(`PUT /projects/${project}/file`, { source: `name: ${project}` });
    for (const [name, source] of Object.entries(pipelines))
      await this.call(`PUT /projects/${project}/pipelines/${name}`, { source });
    return project;
  }

  async file(project: string): Promise<string> {
    return (await this.call(`GET /projects/${project}/file`)).source;
  }

  async start(project: string, name: string, launch: object | string = {}): Promise<string> {
    return (await this.call(`POST /projects/${project}/pipelines/${name}/runs`, launch)).id;
  }
}

export const test = base.extend<object, { server: Server; serverName: string }>({
  // Tests share a server, unless they give theirs another name.
  serverName: ["shared", { scope: "worker", option: true }],
  server: [
    async ({ serverName }, provide) => {
      const binary = process.env.TIDEWAY_TEST_BINARY;
      if (!binary) throw new Error("Set TIDEWAY_TEST_BINARY to a tideway that was built after dist.");
      const home = await mkdtemp(join(tmpdir(), `tideway-ui-${serverName}-`));
      const token = randomUUID();
      const child = spawn(binary, ["serve", "--data", join(home, "data"), "--listen", "127.0.0.1:0"], {
        env: { PATH: process.env.PATH, HOME: home, TIDEWAY_TOKEN: token },
      });
      const exited = once(child, "exit");
      const url = await new Promise<string>((resolve, reject) => {
        let output = "";
        for (const input of [child.stdout, child.stderr]) {
          createInterface({ input }).on("line", (line) => {
            output += `${line}\n`;
            const address = /serving at (http:[^,\s]+)/.exec(line)?.[1];
            if (address) resolve(address);
          });
        }
        exited.then(() => reject(new Error(output)), reject);
      });
      const server = new Server(
        url,
        await request.newContext({ baseURL: url, extraHTTPHeaders: { Authorization: `Bearer ${token}` } }),
      );
      await server.call("PUT /users/admin", { password });
      await provide(server);
      child.kill();
      await exited;
      await rm(home, { recursive: true });
    },
    { scope: "worker", timeout: 120_000 },
  ],
  baseURL: ({ server }, provide) => provide(server.url),
  // Every test also fails on an uncaught error, a breach of the page's policy, or a request to another host.
  page: async ({ page, server }, provide) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    page.on("request", (sent) => sent.url().startsWith(server.url) || faults.push(sent.url()));
    await page.request.post("/api/v1/auth/sign-in", { data: { user: "admin", password } });
    await provide(page);
    expect(faults).toEqual([]);
  },
});
