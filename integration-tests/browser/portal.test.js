// The portal in Chromium. With $SCREENSHOTS set to a folder, the tour also leaves a picture of each page there.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import axe from "axe-core";
import { eventually, openTab, serve, startBrowser, startMalote } from "./stage.js";
import { tour } from "./tour.js";

const framing = (request) => [200, `<iframe src="${decodeURIComponent(request.url.slice(2))}" width=1000 height=700>`];
const [platform, stranger] = [await serve(framing), await serve(framing)];
// To a browser, localhost is another site than 127.0.0.1.
const malote = await startMalote(["--portal-frame-origin", `http://localhost:${platform.port}`]);
const browser = await startBrowser();
after(() => Promise.all([browser.close(), malote.stop()]));

const link = (page, name) => page.getByRole("link", { name }).first();
const button = (page, name) => page.getByRole("button", { name }).first();
const baseOf = (page) => page.url().match(/.*\/portal\/\w+/)[0];

test("a customer adds a webhook, learns why it fails, reactivates it and redelivers", async () => {
  let status = 200;
  const receiver = await serve(() => [status, "the database is down"]);
  const acme = await malote.tenant("acme", { retry_delays_ms: [], pause_after_failed_deliveries: 1 });
  const page = await openTab(browser, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.goto(await acme.link());
  assert.doesNotMatch(page.url(), /token/);

  await link(page, "Add webhook").click();
  await page.getByLabel("URL", { exact: true }).fill("example.com/no-scheme");
  await page.getByLabel("Name (optional)").fill("CRM");
  await button(page, "Add header").click();
  await page.getByLabel("Header name").nth(1).fill("X-Key");
  await page.getByLabel("Header value").nth(1).fill("sesame");
  await button(page, "Create webhook").click();
  await page.locator("#url[aria-invalid]:focus").fill(receiver.url);
  await page.keyboard.press("Enter");
  await page.waitForURL(/settings/);
  assert.equal(await page.textContent("main [aria-current]"), "Settings");
  await button(page, "Copy").click();
  await button(page, "Copied").waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^whsec_\S+$/);

  await button(page, "Send test").click();
  await page.getByText(/Test succeeded: HTTP 200\s+· [\d,]+ ms/).waitFor();
  assert.equal(receiver.requests[0].headers["x-key"], "sesame");

  status = 503;
  const event = await acme.post("/events", { type: "deal.won", data: { amount: 12 } });
  await eventually("it is paused", async () => (await acme.get("/notifications")).data.length);
  await link(page, "Recent errors").click();
  await page.getByRole("heading", { name: "Server error" }).waitFor();
  await page.getByRole("row", { name: /deal\.won.*HTTP 503/ }).waitFor();

  status = 200;
  await link(page, "Notifications 1 unread").click();
  await page.getByText("Webhook paused", { exact: true }).waitFor();
  await button(page, "Reactivate").click();
  await page.getByText("Webhook reactivated.").waitFor();
  assert.equal(await link(page, "unread").count(), 0);

  await link(page, "Recent errors").click();
  await link(page, "deal.won").click();
  await page.getByText("the database is down").waitFor();
  await button(page, "Redeliver").click();
  await page.getByText("Succeeded", { exact: true }).waitFor();
  assert.equal(receiver.requests.at(-1).headers["webhook-id"], event.id);
  assert.deepEqual(page.complaints, []);
});

test("markup in a name, a key, a body and an answer stays text", async () => {
  const markup = (where) => `'"></pre></title></textarea><img src=x onerror=alert(1)><b id=injected>${where}`;
  const tenant = await malote.tenant("markup", {}, { name: markup("tenant") });
  const receiver = await serve(() => [410, markup("answer")]);
  const fields = { name: markup("name"), url: receiver.url, events: ["*"], filter: { [markup("path")]: { exists: false } } };
  const webhook = await tenant.post("/webhooks", fields);
  await tenant.post("/events", { type: "deal.won", data: markup("body"), ordering_key: markup("key") });
  await eventually("it is paused", async () => (await tenant.get("/notifications")).data.length);
  const [delivery] = (await tenant.get("/deliveries")).data;

  const page = await openTab(browser);
  await page.goto(await tenant.link());
  const search = `/deliveries?search=${encodeURIComponent(markup("key"))}`;
  for (const path of ["/webhooks", `/webhooks/${webhook.id}/settings`, "/errors", "/notifications", search]) {
    await page.goto(baseOf(page) + path);
    assert.equal(await page.locator("#injected, img").count(), 0, path);
    assert.ok((await page.textContent("main")).includes(markup("name")), path);
  }
  await page.goto(`${baseOf(page)}/deliveries/${delivery.id}`);
  const text = await page.textContent("body");
  for (const where of ["tenant", "name", "key", "body", "answer"]) assert.ok(text.includes(`<b id=injected>${where}`), where);
  assert.equal(await page.locator("#injected, img").count(), 0);
  assert.deepEqual(page.complaints, []);
});

test("links in two tabs keep to their own tenant and rights, until they expire", async () => {
  const [one, two] = [await malote.tenant("one"), await malote.tenant("two")];
  const { url } = await serve(() => [200, ""]);
  const webhook = await one.post("/webhooks", { name: "Ours", url, events: ["*"] });
  const first = await openTab(browser);
  const [second, reader] = [await first.context().newPage(), await first.context().newPage()];
  await first.goto(await one.link());
  await second.goto(await two.link());
  await reader.goto(await one.link({ read_only: true }));

  assert.equal((await second.goto(`${baseOf(second)}/webhooks/${webhook.id}`)).status(), 404);
  assert.ok(await reader.getByRole("switch").isDisabled());
  await reader.getByRole("switch").evaluate((control) => control.form.submit());
  await reader.getByRole("heading", { name: "This link can’t do that" }).waitFor();
  assert.equal((await one.get(`/webhooks/${webhook.id}`)).status, "active");
  await first.getByRole("switch", { name: "Active: Ours" }).press("Space");
  await first.getByText("Webhook paused.").waitFor();
  assert.equal((await one.get(`/webhooks/${webhook.id}`)).status, "paused");

  const brief = await one.link({ ttl_ms: 1000 });
  await eventually("it expires", async () => (await first.goto(brief)).status() === 401);
  await first.getByText("open its webhooks page again").waitFor();
});

test("it works in a frame of a listed origin, and in no other", async () => {
  const tenant = await malote.tenant("framed");
  await tenant.post("/webhooks", { url: (await serve(() => [200, ""])).url, events: ["*"] });
  const page = await openTab(browser);
  const query = `/?${encodeURIComponent(await tenant.link())}`;

  await page.goto(`http://localhost:${platform.port}${query}`);
  await page.frameLocator("iframe").getByRole("switch").click();
  await page.frameLocator("iframe").getByText("Webhook paused.").waitFor();

  await page.goto(`http://localhost:${stranger.port}${query}`);
  assert.match(page.frames()[1].url(), /^chrome-error:/);
});

test("times are shown and typed in the viewer's zone", async () => {
  const tenant = await malote.tenant("zoned", {}, { locale: "pt-BR" });
  const webhook = await tenant.post("/webhooks", { url: (await serve(() => [200, ""])).url, events: ["*"] });
  const page = await openTab(browser, { timezoneId: "America/Sao_Paulo" });
  await page.goto(await tenant.link());
  await page.goto(`${baseOf(page)}/webhooks/${webhook.id}/replays`);
  await page.getByLabel("De", { exact: true }).fill("2024-03-01T09:30");
  await button(page, "Iniciar reenvio").click();
  await page.getByText("Concluído").waitFor();
  assert.match(await page.textContent('time[datetime="2024-03-01T12:30:00.000Z"]'), /09:30:00/);
});

for (const locale of ["en", "pt-BR"]) {
  test(`every page in ${locale} fits the screen and passes axe: wide and narrow, light and dark`, async () => {
    const page = await openTab(browser);
    const [faults, bases] = [[], new Map()];
    for (const [name, entry, path] of await tour(malote, locale)) {
      if (!bases.has(entry)) bases.set(entry, await page.goto(entry).then(() => baseOf(page)));
      await page.goto(bases.get(entry) + path);
      await page.evaluate(axe.source);
      // Between them, the two languages see each width in each scheme.
      const schemes = locale === "en" ? ["light", "dark"] : ["dark", "light"];
      for (const [index, width] of [1200, 375].entries()) {
        const view = `${name}-${locale}-${width}-${schemes[index]}`;
        await page.setViewportSize({ width, height: 600 });
        await page.emulateMedia({ colorScheme: schemes[index] });
        const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
        faults.push(...violations.map(({ id, nodes }) => `${view}: ${id} at ${nodes[0].target}`));
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) faults.push(`${view}: too wide`);
        if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${view}.png`, fullPage: true });
      }
    }
    assert.deepEqual([...faults, ...page.complaints], []);
  });
}
