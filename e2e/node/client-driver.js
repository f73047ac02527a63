// Lets the tests in e2e/clients drive a JavaScript client: a request a line on standard input, and
// on standard output a line for each event, then either an error or an empty object.
import { createInterface } from "node:readline";

/**
 * @typedef {object} Request
 * @property {"send" | "start" | "stream" | "get" | "subscribe" | "cancel"} op
 * @property {string} task
 * @property {string} text
 * @property {boolean} data Send a data part in place of the text.
 */

export const [baseUrl, token, transport] = process.argv.slice(2);

/** @type {{serviceParameters: Record<string, string>}} */
export const options = { serviceParameters: token ? { Authorization: `Bearer ${token}` } : {} };

/**
 * @param {(request: Request) => AsyncIterable<object>} call
 * @param {Record<string, Function>} errorClasses The SDK's typed errors, by name.
 */
export async function drive(call, errorClasses) {
  for await (const line of createInterface({ input: process.stdin })) {
    try {
      for await (const event of call(JSON.parse(line))) {
        console.log(JSON.stringify(event));
      }
      console.log("{}");
    } catch (error) {
      // An error that arrives as an event is wrapped.
      const cause = error instanceof Error ? error.cause : undefined;
      const name = Object.keys(errorClasses).find((name) => [error, cause].some((e) => e instanceof errorClasses[name]));
      console.log(JSON.stringify({ error: { class: name, message: String(error) } }));
    }
  }
}
