// A2A 1.0 tasks as the REST binding spells them, and the fold of a stream's events into one.

/**
 * @typedef {Record<string, any>} Metadata
 * @typedef {{text?: string, data?: any, url?: string, raw?: string, filename?: string, mediaType?: string}} Part
 * @typedef {{messageId: string, role: string, parts: Part[], contextId?: string, taskId?: string, metadata?: Metadata}} Message
 * @typedef {{artifactId: string, name?: string, parts: Part[], metadata?: Metadata}} Artifact
 * @typedef {{state: string, message?: Message, timestamp?: string}} Status
 * @typedef {{id: string, contextId: string, status: Status, artifacts?: Artifact[], history?: Message[], metadata?: Metadata}} Task
 * @typedef {{tasks: Task[], nextPageToken: string, totalSize: number}} TaskPage
 * @typedef {object} StreamEvent
 * @property {Task} [task]
 * @property {{taskId: string, status: Status, metadata?: Metadata}} [statusUpdate]
 * @property {{taskId: string, artifact: Artifact, append?: boolean}} [artifactUpdate]
 * @typedef {{label: string, phase: "running" | "parked" | "over", tone: string}} StateInfo
 */

/** @type {Record<string, StateInfo>} */
export const states = {
  TASK_STATE_WORKING: { label: "Working", phase: "running", tone: "busy" },
  TASK_STATE_INPUT_REQUIRED: { label: "Needs input", phase: "parked", tone: "warn" },
  TASK_STATE_AUTH_REQUIRED: { label: "Needs sign-in", phase: "parked", tone: "warn" },
  TASK_STATE_COMPLETED: { label: "Completed", phase: "over", tone: "good" },
  TASK_STATE_FAILED: { label: "Failed", phase: "over", tone: "bad" },
  TASK_STATE_REJECTED: { label: "Rejected", phase: "over", tone: "bad" },
  TASK_STATE_CANCELED: { label: "Canceled", phase: "over", tone: "idle" },
};

/** @param {Task} task */
export function stateOf(task) {
  return states[task.status.state] ?? states.TASK_STATE_WORKING;
}

/** @param {Task} task */
export function changedAt(task) {
  return Date.parse(task.status.timestamp ?? "") || 0;
}

/** @param {Task} task */
export function taskLink({ contextId, id }) {
  return `#${new URLSearchParams({ context: contextId, task: id })}`;
}

/** @param {string} text */
export function isTaskId(text) {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(text);
}

/** @param {Part} part */
export function rawSize({ raw = "" }) {
  return (raw.length * 3) / 4 - (raw.slice(-2).split("=").length - 1);
}

/** @param {Part} part */
export function isProse(part) {
  return part.text !== undefined && !part.filename && /^(text\/(plain|markdown)\b|$)/.test(part.mediaType ?? "");
}

/**
 * @param {Part[] | undefined} parts
 * @param {string} separator
 */
export function textOf(parts, separator) {
  return (parts ?? []).flatMap((part) => part.text ?? []).join(separator);
}

/**
 * Returns the task after an event. It changes the task in place, unless the event is a snapshot.
 * @param {Task | undefined} task
 * @param {StreamEvent} event
 */
export function fold(task, { task: snapshot, statusUpdate, artifactUpdate }) {
  if (snapshot) return snapshot;
  if (task && statusUpdate) {
    task.status = statusUpdate.status;
    task.metadata = { ...task.metadata, ...statusUpdate.metadata };
  }
  if (task && artifactUpdate) {
    const { artifact, append } = artifactUpdate;
    const artifacts = (task.artifacts ??= []);
    const place = artifacts.findIndex((known) => known.artifactId === artifact.artifactId);
    if (place < 0) artifacts.push(artifact);
    else if (append) extend(artifacts[place], artifact);
    else artifacts[place] = artifact;
  }
  return task;
}

/**
 * @param {Artifact} artifact
 * @param {Artifact} chunk
 */
function extend(artifact, chunk) {
  artifact.name ||= chunk.name;
  if (chunk.metadata) artifact.metadata = { ...artifact.metadata, ...chunk.metadata };
  for (const part of chunk.parts) addPart(artifact.parts, part);
}

/**
 * Adds a part to a list, joining prose to the prose before it.
 * @param {Part[]} parts
 * @param {Part} part
 */
export function addPart(parts, part) {
  const last = parts.at(-1);
  if (last && isProse(last) && isProse(part)) parts[parts.length - 1] = { text: `${last.text}${part.text}` };
  else parts.push(part);
}

/**
 * Picks the one of `response` and `final` to show. The first is preferred while it ends with the
 * second, since it also has what the model said before its tool calls.
 * @param {Artifact | undefined} response
 * @param {Artifact | undefined} final
 */
export function answerOf(response, final) {
  if (!response || !final) return response ?? final;
  const repeats = final.parts.every(isProse) && textOf(response.parts, "").endsWith(textOf(final.parts, ""));
  return repeats ? response : final;
}

/** crypto.randomUUID is missing from a page served over plain HTTP to another machine. */
export function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
