// The client of @a2a-js/sdk 1.x, under client-driver.js.
import { randomUUID } from "node:crypto";
import { CancelTaskRequest, GetTaskRequest, Message, SendMessageRequest, StreamResponse, SubscribeToTaskRequest, Task } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { ContentTypeNotSupportedError, TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { baseUrl, drive, options, transport } from "./client-driver.js";

const transports = [transport === "JSONRPC" ? new JsonRpcTransportFactory() : new RestTransportFactory()];
const client = await new ClientFactory({ transports }).createFromUrl(baseUrl);

/** @param {import("@a2a-js/sdk").SendMessageResult} result */
function whole(result) {
  return { event: "messageId" in result ? { message: Message.toJSON(result) } : { task: Task.toJSON(result) } };
}

/** @param {AsyncIterable<StreamResponse>} stream */
async function* each(stream) {
  for await (const response of stream) {
    yield { event: StreamResponse.toJSON(response) };
  }
}

/**
 * @param {import("./client-driver.js").Request} request
 * @returns {AsyncGenerator<object, void, void>}
 */
async function* call({ op, task: id, text, data }) {
  const send = SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: "ROLE_USER", parts: [data ? { data: { text } } : { text }] },
    // With no configuration from its caller, this client asks the server to wait.
    configuration: op === "start" ? { returnImmediately: true } : undefined,
  });
  switch (op) {
    case "get":
      return yield whole(await client.getTask(GetTaskRequest.fromJSON({ id }), options));
    case "cancel":
      return yield whole(await client.cancelTask(CancelTaskRequest.fromJSON({ id }), options));
    case "subscribe":
      return yield* each(client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }), options));
    case "stream":
      return yield* each(client.sendMessageStream(send, options));
    default:
      return yield whole(await client.sendMessage(send, options));
  }
}

await drive(call, { ContentTypeNotSupportedError, TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError });
