// One task of a conversation, and the one stream that keeps it current.

import { cancelTask, followTask, sendMessage } from "./api.js";
import { ApiError, backoff } from "./http.js";
import { recall, remember } from "./memory.js";
import { forgetUnconfirmed, keepUnconfirmed, lacksFiles } from "./outbox.js";
import { changedAt, fold, newId, stateOf } from "./task.js";

/** @import { Unconfirmed } from "./outbox.js" */
/** @import { Message, Part, StreamEvent, Task } from "./task.js" */

/** Without this, the gateway takes a typed "yes" for the approval of whatever is asked when it arrives. */
const metadata = { aura_text_decides: false };

/** @param {Task} task Only a conversation's list says when it was sent. */
const sentAtOf = (task) => Date.parse(task.metadata?.sent_at) || changedAt(task);

export class Turn {
  /** @type {Task | undefined} */
  task;
  /** @type {Message | undefined} The message that the gateway has yet to acknowledge. */
  unsent;
  /** @type {Part[] | undefined} The prompt as this tab sent it. A task's history leaves its files out. */
  sentParts;
  /** @type {{text: string, retry?: () => void, reconnecting?: boolean} | undefined} */
  problem;
  /** The gateway no longer has the task, or will not show it. */
  lost = false;
  /** A message is on its way to the gateway. */
  sending = false;
  /** Stop was pressed, and the gateway has yet to confirm it. */
  stopping = false;
  /** When the gateway got the first message, in milliseconds. It is infinite until then. */
  sentAt = Infinity;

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
    if (!task) return;
    this.sentAt = sentAtOf(task);
    if (recall(`stop ${task.id}`)) queueMicrotask(() => this.stop());
  }

  /** @returns {string} */
  get agent() {
    return this.task?.metadata?.aura_agent ?? this.#agent;
  }

  get prompt() {
    return this.task?.history?.[0] ?? this.unsent;
  }

  get phase() {
    if (this.sending) return "running";
    return this.task && !this.lost ? stateOf(this.task).phase : "over";
  }

  /**
   * Sends the first message, or the answer to the task's question. Saying the same thing again after
   * a failure is safe: it keeps its id, so the gateway acts on it once.
   * @param {string} contextId
   * @param {Part[]} parts
   */
  async say(contextId, parts) {
    const repeated = JSON.stringify(parts) === JSON.stringify(this.unsent?.parts) ? this.unsent : undefined;
    const message = repeated ?? { messageId: newId(), contextId, taskId: this.task?.id, role: "ROLE_USER", parts, metadata };
    const connection = this.#connect();
    if (!this.task) this.sentParts = parts;
    this.unsent = message;
    this.sending = true;
    this.problem = undefined;
    this.#keepPrompt();
    this.#onChange(this);
    let error = new ApiError(0);
    try {
      await sendMessage(this.#agent, message, connection.signal, { onEvent: (event, id) => this.#apply(event, id) });
    } catch (thrown) {
      error = ApiError.from(thrown);
    }
    if (this.sending && !connection.signal.aborted) {
      // An answer is sent again from its form, whose choices may have changed by then.
      this.problem = { text: error.summary, retry: message.taskId ? undefined : () => this.#sayAgain(contextId, parts) };
    }
    this.#release(connection);
  }

  /**
   * @param {string} contextId
   * @param {Part[]} parts
   */
  #sayAgain(contextId, parts) {
    this.stopping = false;
    this.say(contextId, parts);
  }

  /**
   * Shows a message that the tab sent before a reload. It is not sent again unless the reader says so.
   * @param {Unconfirmed} unconfirmed
   */
  recover({ message, stopping }) {
    const { contextId = "", parts } = message;
    this.unsent = message;
    this.sentParts = parts;
    this.stopping = stopping;
    this.problem = lacksFiles(parts)
      ? { text: "The gateway has not confirmed this message, and its files were too large to keep. Press Edit and attach them again." }
      : { text: "The gateway has not confirmed this message. Trying again cannot make it run twice.", retry: () => this.#sayAgain(contextId, parts) };
    this.#onChange(this);
  }

  #keepPrompt() {
    if (!this.task && this.unsent) keepUnconfirmed({ agent: this.#agent, message: this.unsent, stopping: this.stopping });
  }

  /** Follows the task, reconnecting as needed, until it ends or is disconnected. */
  async follow() {
    if (this.#connection || !this.task) return;
    const { id } = this.task;
    const connection = this.#connect();
    const pause = backoff();
    while (this.phase !== "over" && !connection.signal.aborted) {
      let error = new ApiError(0);
      try {
        await followTask(id, this.#lastEventId, connection.signal, {
          onOpen: () => this.#reconnected(),
          onEvent: (event, eventId) => {
            pause.reset();
            this.#apply(event, eventId);
          },
        });
      } catch (thrown) {
        error = ApiError.from(thrown);
      }
      if (connection.signal.aborted || stateOf(this.task).phase === "over") break;
      this.lost = !error.transient;
      // That an answer did not arrive matters more.
      if (this.lost || !this.unsent) this.problem = { text: `${error.summary}${this.lost ? "" : " Reconnecting…"}`, reconnecting: !this.lost };
      this.#onChange(this);
      await pause.wait(error);
    }
    this.#release(connection);
  }

  /** Cancels the task as soon as it has an id and the gateway can be reached, even after a reload. */
  stop() {
    if (this.stopping) return;
    this.stopping = true;
    this.#keepPrompt();
    this.#onChange(this);
    if (this.task) this.#cancel(this.task.id);
  }

  /** @param {string} id */
  async #cancel(id) {
    remember(`stop ${id}`, true);
    const pause = backoff();
    while (this.stopping) {
      try {
        this.adopt(await cancelTask(id));
        break;
      } catch (thrown) {
        const error = ApiError.from(thrown);
        if (error.reason === "TASK_NOT_CANCELABLE") break; // it finished first, as its stream will say
        this.problem = { text: `${error.summary}${error.transient ? " The task will be stopped as soon as possible." : ""}`, reconnecting: error.transient };
        this.#onChange(this);
        if (!error.transient) break;
        await pause.wait(error);
      }
    }
    remember(`stop ${id}`, null);
    this.stopping = false;
    this.#onChange(this);
  }

  /**
   * Takes a whole task that was read apart from the stream, whose events would repeat some of it.
   * @param {Task} task
   */
  adopt(task) {
    this.disconnect();
    this.#apply({ task }, "");
  }

  markLost() {
    this.disconnect();
    this.lost = true;
    if (this.problem?.reconnecting) this.problem = undefined;
    this.#onChange(this);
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
    if (!this.problem?.reconnecting) return;
    this.problem = undefined;
    this.#onChange(this);
  }

  /**
   * @param {StreamEvent} event
   * @param {string} id
   */
  #apply(event, id) {
    const [isFirst, before] = [!this.task, JSON.stringify([this.task?.status.state, this.task?.status.timestamp])];
    this.task = fold(this.task, event);
    if (!this.task) return;
    this.#lastEventId = id;
    if (isFirst) forgetUnconfirmed(this.unsent);
    const { state, timestamp } = this.task.status;
    // A refusal stays on show until the task has moved on.
    if (this.sending || before !== JSON.stringify([state, timestamp])) this.unsent = this.problem = undefined;
    this.sending = false;
    if (isFirst) this.sentAt = sentAtOf(this.task);
    if (isFirst && this.stopping) this.#cancel(this.task.id);
    this.#onChange(this);
  }
}
