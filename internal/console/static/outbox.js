// The messages that the gateway has yet to confirm. The tab keeps each with its id, so that one which is
// sent again after a reload still runs once.

import { areSmall, recall, recallAll, remember } from "./memory.js";
import { rawSize } from "./task.js";

/** @import { Message, Part } from "./task.js" */
/** @typedef {{agent: string, message: Message, stopping: boolean}} Unconfirmed */

const prefix = "unconfirmed ";

/**
 * Describes a file in place of its bytes, as a task's history does.
 * @param {Part} part
 * @returns {Part}
 */
function withoutBytes(part) {
  return part.raw === undefined ? part : { data: { file: { name: part.filename, mediaType: part.mediaType, bytes: rawSize(part) } } };
}

/** @param {Part[]} parts */
export function lacksFiles(parts) {
  return parts.some((part) => part.data?.file);
}

/** @param {Unconfirmed} unconfirmed */
export function keepUnconfirmed({ agent, message, stopping }) {
  const name = prefix + message.messageId;
  const writtenAt = recall(name)?.writtenAt ?? Date.now();
  /** @param {Part[]} parts */
  const keepWith = (parts) => remember(name, { agent, message: { ...message, parts }, stopping, writtenAt });
  if (!areSmall(message.parts) || !keepWith(message.parts)) keepWith(message.parts.map(withoutBytes));
}

/** @param {Message | undefined} message */
export function forgetUnconfirmed(message) {
  if (message) remember(prefix + message.messageId, null);
}

/**
 * @param {string} contextId
 * @returns {Unconfirmed[]} The oldest first.
 */
export function unconfirmedIn(contextId) {
  return recallAll(prefix).filter(({ message }) => message.contextId === contextId).sort((a, b) => a.writtenAt - b.writtenAt);
}
