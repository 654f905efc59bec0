// A webhook receiver that verifies, discards duplicates and answers fast.

import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

const webhook = new Webhook(process.env.WEBHOOK_SECRET ?? "");
/** @type {Set<string>} In production, a unique index in your database. */
const seen = new Set();

const server = createServer(async (request, response) => {
  const headers = /** @type {Record<string, string>} */ (request.headers);
  let event;
  try {
    event = webhook.verify(await buffer(request), headers);
  } catch {
    response.writeHead(401).end();
    return;
  }
  const eventId = headers["webhook-id"];
  if (!seen.has(eventId)) {
    // Store it here, and work later.
    console.log(eventId, headers["malote-event-type"], JSON.stringify(event));
    seen.add(eventId);
  }
  response.writeHead(204).end();
});

server.listen(Number(process.env.PORT ?? 8000), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`Listening on http://127.0.0.1:${port}`);
});
