// Uses the gateway of e2e/clients through the official openai package, and throws if it misbehaves.
import assert from "node:assert/strict";
import OpenAI, { APIError, AuthenticationError, InternalServerError, NotFoundError } from "openai";

const [baseURL, apiKey, ...failingPrompts] = process.argv.slice(2);
const client = new OpenAI({ baseURL, apiKey, maxRetries: 0 });

/**
 * @param {string} model
 * @param {string | OpenAI.ChatCompletionContentPartText[]} content
 * @returns {{model: string, messages: OpenAI.ChatCompletionMessageParam[]}}
 */
function chat(model, content) {
  return { model, messages: [{ role: "user", content }] };
}

/**
 * @param {OpenAI.ChatCompletion} completion
 * @param {string} answer
 */
function assertAnswer({ choices, usage }, answer) {
  assert.deepEqual(
    choices.map(({ message, finish_reason }) => [message.role, message.content, finish_reason]),
    [["assistant", answer, "stop"]],
  );
  assert.ok(usage && usage.total_tokens > 0, "token counts");
}

const models = await client.models.list();
assert.deepEqual(
  models.data.map(({ id }) => id),
  ["alpha", "beta"],
);
assert.deepEqual(await client.models.retrieve("beta"), models.data[1]);
await assert.rejects(client.models.retrieve("nobody"), NotFoundError);

assertAnswer(await client.chat.completions.create(chat("beta", "hello there")), "beta: hello there");
assertAnswer(await client.chat.completions.create(chat("alpha", [{ type: "text", text: "in parts" }])), "alpha: in parts");

const stream = client.chat.completions.stream({ ...chat("alpha", "one 世界 three"), stream_options: { include_usage: true } });
assertAnswer(await stream.finalChatCompletion(), "alpha: one 世界 three");

await assert.rejects(client.chat.completions.create(chat("nobody", "hello")), NotFoundError);
await assert.rejects(client.withOptions({ apiKey: "wrong-0123456789abcdef" }).models.list(), AuthenticationError);
for (const prompt of failingPrompts) {
  await assert.rejects(client.chat.completions.create(chat("alpha", prompt)), InternalServerError);
  await assert.rejects(client.chat.completions.stream(chat("alpha", prompt)).finalChatCompletion(), APIError);
}
