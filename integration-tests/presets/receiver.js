// A receiver as a vendor's own library makes one: `node receiver.js VENDOR SECRET`. It prints its URL, and then a line of
// JSON for each event that the library has accepted. It only verifies, and calls none of the vendors' APIs.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const [vendor, secret] = process.argv.slice(2);

/** @param {unknown} event */
const accept = (event) => console.log(JSON.stringify(event));

/**
 * Answers 400 if `verify` throws.
 * @param {(body: string, request: import("node:http").IncomingMessage) => unknown} verify
 * @returns {import("node:http").RequestListener}
 */
const verifying = (verify) => async (request, response) => {
  try {
    accept(await verify(await text(request), request));
    response.writeHead(200).end();
  } catch (error) {
    response.writeHead(400).end(String(error));
  }
};

/** @type {Record<string, () => Promise<import("node:http").RequestListener>>} */
const receivers = {
  async svix() {
    const { Webhook } = await import("svix");
    return verifying((body, { headers }) => {
      // As in Svix's guides, which pick these by name. Given all headers, the library would take the standard ones too.
      const names = ["svix-id", "svix-timestamp", "svix-signature"];
      const picked = Object.fromEntries(names.map((name) => [name, String(headers[name])]));
      return { id: picked["svix-id"], payload: new Webhook(secret).verify(body, picked) };
    });
  },

  async github() {
    const { Webhooks, createNodeMiddleware } = await import("@octokit/webhooks");
    const webhooks = new Webhooks({ secret });
    webhooks.on("issues.opened", ({ id, name, payload }) => accept({ id, name, payload }));
    return createNodeMiddleware(webhooks, { path: "/" });
  },

  async shopify() {
    await import("@shopify/shopify-api/adapters/node");
    const { ApiVersion, DeliveryMethod, LogSeverity, shopifyApi } = await import("@shopify/shopify-api");
    const { webhooks } = shopifyApi({
      apiKey: "unused",
      apiSecretKey: secret,
      apiVersion: ApiVersion.July26,
      hostName: "localhost",
      isEmbeddedApp: false,
      logger: { level: LogSeverity.Error },
    });
    webhooks.addHandlers({
      ORDERS_CREATE: {
        deliveryMethod: DeliveryMethod.Http,
        callbackUrl: "/",
        callback: async (topic, shop, body, id) => accept({ id, topic, shop, payload: JSON.parse(body) }),
      },
    });
    // The library answers a request that it refuses, and then throws.
    return async (rawRequest, rawResponse) =>
      webhooks.process({ rawBody: await text(rawRequest), rawRequest, rawResponse }).catch(console.error);
  },

  async stripe() {
    const { default: Stripe } = await import("stripe");
    return verifying((body, { headers }) => ({
      payload: Stripe.webhooks.constructEvent(body, String(headers["stripe-signature"]), secret),
    }));
  },
};

const server = createServer(await receivers[vendor]()).listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${port}/`);
});
