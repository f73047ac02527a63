// One task of a conversation, and the one stream that keeps it current.

import { ApiError, cancelTask, followTask, sendMessage } from "./api.js";
import { fold, newId, stateOf } from "./task.js";

/** @import { Message, Part, StreamEvent, Task } from "./task.js" */

const firstPauseMs = 250;
const longestPauseMs = 15_000;

export class Turn {
  /** @type {Task | undefined} */
  task;
  /** @type {Message | undefined} The message that the gateway has yet to acknowledge. */
  unsent;
  /** @type {{text: string, retry?: () => void} | undefined} */
  problem;
  /** The task cannot be followed any further, because it has expired for example. */
  lost = false;
  /** A message is on its way to the gateway. */
  sending = false;

  #agent;
  #onChange;
  #lastEventId = "";
  /** @type {AbortController | undefined} */
  #connection;

  /**
   * @param {string} agent
   * @param {Task | undefined} task
   * @param {(turn: Turn) => void} onChange
   */
  constructor(agent, task, onChange) {
    this.#agent = agent;
    this.task = task;
    this.#onChange = onChange;
  }

  /** @returns {string} */
  get agent() {
    return this.task?.metadata?.aura_agent ?? this.#agent;
  }

  get phase() {
    if (this.sending) return "running";
    return this.task && !this.lost ? stateOf(this.task).phase : "over";
  }

  /**
   * Sends the first message, or the answer to the task's question.
   * @param {string} contextId
   * @param {Part[]} parts
   */
  say(contextId, parts) {
    return this.#send({ messageId: newId(), contextId, taskId: this.task?.id, role: "ROLE_USER", parts });
  }

  /**
   * Sending the same message again is safe: its id makes the gateway run it once.
   * @param {Message} message
   */
  async #send(message) {
    const connection = this.#connect();
    this.unsent = message;
    this.sending = true;
    this.problem = undefined;
    this.#onChange(this);
    let error = new ApiError(0);
    try {
      await sendMessage(this.#agent, message, connection.signal, { onEvent: (event, id) => this.#apply(event, id) });
    } catch (thrown) {
      error = ApiError.from(thrown);
    }
    if (this.sending && !connection.signal.aborted) {
      this.problem = { text: error.summary, retry: () => this.#send(message) };
    }
    this.#release(connection);
  }

  /** Follows the task, reconnecting as needed, until it ends or is disconnected. */
  async follow() {
    if (this.#connection || !this.task) return;
    const { id } = this.task;
    const connection = this.#connect();
    let pauseMs = firstPauseMs;
    while (this.phase !== "over" && !connection.signal.aborted) {
      let error = new ApiError(0);
      try {
        await followTask(id, this.#lastEventId, connection.signal, {
          onOpen: () => this.#reconnected(),
          onEvent: (event, eventId) => {
            pauseMs = firstPauseMs;
            this.#apply(event, eventId);
          },
        });
      } catch (thrown) {
        error = ApiError.from(thrown);
      }
      if (connection.signal.aborted || stateOf(this.task).phase === "over") break;
      this.lost = !error.transient;
      this.problem = { text: this.lost ? error.summary : `${error.summary} Reconnecting…` };
      this.#onChange(this);
      await new Promise((resolve) => setTimeout(resolve, Math.max(pauseMs, error.retryAfter * 1000)));
      pauseMs = Math.min(2 * pauseMs, longestPauseMs);
    }
    this.#release(connection);
  }

  async cancel() {
    if (!this.task) return;
    try {
      const task = await cancelTask(this.task.id);
      // Deltas still on their way are already in the canceled task.
      this.disconnect();
      this.#apply({ task }, "");
    } catch (thrown) {
      const error = ApiError.from(thrown);
      if (error.reason === "TASK_NOT_CANCELABLE") return; // it finished first, as its stream will say
      this.problem = { text: error.summary, retry: () => this.cancel() };
      this.#onChange(this);
    }
  }

  /** Stops listening. The task goes on. */
  disconnect() {
    this.#connection?.abort();
    this.#connection = undefined;
    this.sending = false;
  }

  #connect() {
    this.disconnect();
    return (this.#connection = new AbortController());
  }

  /** @param {AbortController} connection */
  #release(connection) {
    if (connection !== this.#connection) return;
    this.disconnect();
    this.#onChange(this);
  }

  #reconnected() {
    if (this.problem?.retry) return;
    this.problem = undefined;
    this.#onChange(this);
  }

  /**
   * @param {StreamEvent} event
   * @param {string} id
   */
  #apply(event, id) {
    const before = this.task?.status.timestamp;
    this.task = fold(this.task, event);
    this.#lastEventId = id;
    // A refusal stays on show until the task has moved on.
    if (this.sending || before !== this.task?.status.timestamp) this.unsent = this.problem = undefined;
    this.sending = false;
    this.#onChange(this);
  }
}
