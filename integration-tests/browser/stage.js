// A real Malote, receivers and a browser, all on loopback.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const TOKEN = "admin-token-for-tests";
const PATIENCE_MS = 45_000;
const MALOTE = process.env.MALOTE_BIN ?? fileURLToPath(new URL("../../target/debug/malote", import.meta.url));

/** Repeats `check` until it gives something. */
export async function eventually(what, check) {
  for (const began = Date.now(); Date.now() - began < PATIENCE_MS; await sleep(50)) {
    const found = await check();
    if (found) return found;
  }
  assert.fail(`gave up waiting until ${what}`);
}

/** A server whose answer is `[status, body]`, from the request. `requests` has what it got. */
export async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ headers: request.headers, body: Buffer.concat(await request.toArray()).toString() });
    const [status, body] = answer(request);
    response.writeHead(status, { "content-type": "text/html" }).end(body);
  });
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}`, requests };
}

/** `malote dev`, with these further flags. */
export async function startMalote(flags = []) {
  const folder = mkdtempSync(join(tmpdir(), "malote-portal-"));
  chmodSync(folder, 0o755); // under root, PostgreSQL runs as another user
  const ports = ["--http-addr", "--grpc-addr", "--ops-addr"].flatMap((flag) => [flag, "127.0.0.1:0"]);
  const child = spawn(MALOTE, ["dev", "--data-dir", folder, "--admin-token", TOKEN, ...ports, ...flags]);
  process.on("exit", () => child.kill());
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
  const address = await eventually("Malote listens", () => {
    assert.equal(child.exitCode, null, log);
    return log.match(/http_addr\W+([\d.]+:\d+)/)?.[1];
  });

  async function call(method, path, body, tenant) {
    const headers = { authorization: `Bearer ${TOKEN}`, ...(tenant && { "malote-tenant": tenant }) };
    const answer = await fetch(`http://${address}/v1${path}`, { method, headers, body: JSON.stringify(body) });
    assert.ok(answer.ok, `${method} ${path}: ${await answer.clone().text()}`);
    return answer.json();
  }

  return {
    folder,
    /** Creates a tenant with a policy of its own, and gives a client that acts on it. */
    async tenant(id, policy = {}, fields = {}) {
      await call("PUT", `/policies/${id}`, policy);
      await call("PUT", `/tenants/${id}`, { policy: id, ...fields });
      const post = (path, body) => call("POST", path, body, id);
      return {
        post,
        get: (path) => call("GET", path, undefined, id),
        link: async (terms = {}) => (await post(`/tenants/${id}/portal-links`, terms)).url,
      };
    },
    async stop() {
      child.kill();
      await once(child, "close");
      rmSync(folder, { recursive: true });
    },
  };
}

/** The Chromium that $CHROMIUM names, or else the one on PATH. */
export function startBrowser() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A tab of a new browser profile. `page.complaints` has its script errors, dialogs and policy violations. */
export async function openTab(browser, options = {}) {
  const page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  page.complaints = [];
  page.on("pageerror", (error) => page.complaints.push(error.message));
  page.on("dialog", (dialog) => page.complaints.push(dialog.message()) && dialog.dismiss());
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && page.complaints.push(line.text()));
  return page;
}
