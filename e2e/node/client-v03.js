// The client of @a2a-js/sdk 0.3, under client-driver.js.
import { randomUUID } from "node:crypto";
import { ClientFactory, ContentTypeNotSupportedError, TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from "a2a-js-v03/client";
import { baseUrl, drive, options } from "./client-driver.js";

const client = await new ClientFactory().createFromUrl(baseUrl);

/** @param {AsyncIterable<object>} stream */
async function* each(stream) {
  for await (const legacyEvent of stream) {
    yield { legacyEvent };
  }
}

/**
 * @param {import("./client-driver.js").Request} request
 * @returns {AsyncGenerator<object, void, void>}
 */
async function* call({ op, task: id, text, data }) {
  /** @type {import("a2a-js-v03").MessageSendParams} */
  const send = {
    message: { kind: "message", messageId: randomUUID(), role: "user", parts: [data ? { kind: "data", data: { text } } : { kind: "text", text }] },
    // With no configuration from its caller, this client asks the server to wait.
    configuration: op === "start" ? { blocking: false } : undefined,
  };
  switch (op) {
    case "get":
      return yield { legacyEvent: await client.getTask({ id }, options) };
    case "cancel":
      return yield { legacyEvent: await client.cancelTask({ id }, options) };
    case "subscribe":
      return yield* each(client.resubscribeTask({ id }, options));
    case "stream":
      return yield* each(client.sendMessageStream(send, options));
    default:
      return yield { legacyEvent: await client.sendMessage(send, options) };
  }
}

await drive(call, { ContentTypeNotSupportedError, TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError });
