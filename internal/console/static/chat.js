// The chat screen. The URL's fragment names the agent, the conversation and a task, so a reload carries on.

import { getTask, listAgents } from "./api.js";
import { address, focusPrompt, onSend, openDraft, restore, warn } from "./composer.js";
import { Conversation } from "./conversation.js";
import { byId, element, problemNotice, setTitle } from "./dom.js";
import { ApiError, queryOf } from "./http.js";
import { inspectTask } from "./event-log.js";
import { inspectAgent } from "./inspector.js";
import { lacksFiles } from "./outbox.js";
import { revealConversation } from "./panels.js";
import { isVerdict, pendingCalls } from "./question.js";
import { newId, textOf } from "./task.js";
import { loadTasks, markOpen, noteTask, watchTasks } from "./task-list.js";

/** @import { Agent } from "./api.js" */
/** @import { Observer } from "./conversation.js" */
/** @import { Part } from "./task.js" */

const picker = byId("agent", HTMLSelectElement);
const newDraft = "new";

/** @type {Agent[]} */
let agents = [];
/** @type {Conversation | undefined} */
let conversation;
/** @type {"" | "loading" | "missing"} What has become of the address that was last opened. */
let lookup = "";
let opening = new AbortController();

/** @type {Observer} */
const observer = {
  onDrawn: draw,
  onAnswered: focusPrompt,
  onStatus: noteTask,
  onRepeat({ agent, sentParts, prompt }) {
    const parts = sentParts ?? prompt?.parts ?? [];
    if (lacksFiles(parts)) restore(parts);
    else send(agent, parts);
  },
  onEdit(turn) {
    conversation?.remove(turn);
    rememberPlace();
    restore(turn.sentParts ?? []);
  },
};

function draw() {
  if (!conversation) return;
  const { turns, current, marked, id } = conversation;
  const loading = conversation.loading || lookup === "loading";
  address(picker.value, !loading);
  byId("loading", HTMLElement).hidden = !loading;
  byId("not-found", HTMLElement).hidden = lookup !== "missing";
  byId("welcome", HTMLElement).hidden = loading || lookup === "missing" || turns.length > 0 || byId("problem", HTMLElement).hasChildNodes();
  markOpen(id, marked);
  inspectTask(current?.task);
  const subject = textOf((marked ? current : turns[0])?.prompt?.parts, " ").slice(0, 60);
  setTitle(lookup === "missing" ? "Not found" : [subject, marked].filter(Boolean).join(" · "));
}

/** @param {string} id A hidden agent is in no listing, but a link or a task can name it. */
function chooseAgent(id) {
  if (id && ![...picker.options].some((option) => option.value === id)) picker.append(element("option", { value: id }, id));
  picker.value = id;
  byId("welcome-name", HTMLElement).textContent = id || "No agents";
  byId("welcome-description", HTMLElement).textContent = id
    ? agents.find((agent) => agent.id === id)?.description || "Send a message to start a conversation."
    : "This gateway lists no agent for you.";
  inspectAgent(id);
  draw();
}

function rememberPlace() {
  const context = conversation?.turns.length ? conversation.id : "";
  openDraft(context ? `in ${context}` : newDraft);
  history.replaceState(null, "", `#${queryOf({ agent: picker.value, context, task: conversation?.marked ?? "" })}`);
}

/**
 * @param {string} agent
 * @param {Part[]} parts
 */
function send(agent, parts) {
  lookup = "";
  conversation?.send(agent, parts);
  rememberPlace();
}

/**
 * A child is shown in the turn of the task that its caller sent.
 * @param {string} id
 * @param {AbortSignal} signal
 */
async function rootOf(id, signal) {
  let task = await getTask(id, { signal });
  while (task.metadata?.parent_task_id) task = await getTask(task.metadata.parent_task_id, { signal });
  return task;
}

/** @param {string} context Empty for a new conversation. */
function enter(context) {
  if (conversation?.id !== context) {
    conversation?.close();
    conversation = new Conversation(context || newId(), observer);
  }
  openDraft(context ? `in ${context}` : newDraft);
  return conversation;
}

/** @param {URLSearchParams} place */
export async function openChat(place) {
  opening.abort();
  const { signal } = (opening = new AbortController());
  let [agent, context, task] = ["agent", "context", "task"].map((name) => place.get(name) ?? "");
  lookup = context || task ? "loading" : "";
  let opened = enter(context);
  chooseAgent(agent || picker.value);
  focusPrompt();
  if (!lookup) return;
  try {
    if (!context) {
      ({ id: task, contextId: context } = await rootOf(task, signal));
      opened = enter(context);
    }
    const found = await opened.open(task);
    if (signal.aborted) return;
    lookup = found ? "" : "missing";
  } catch (thrown) {
    if (signal.aborted) return;
    const error = ApiError.from(thrown);
    lookup = error.status === 404 ? "missing" : "";
    if (!lookup) byId("problem", HTMLElement).replaceChildren(problemNotice(error.summary, () => openChat(place)));
  }
  chooseAgent(agent || opened.turns.at(-1)?.agent || picker.value);
  if (!lookup && opened.turns.length > 0) rememberPlace();
}

export function closeChat() {
  opening.abort();
  conversation?.close();
  conversation = undefined;
}

/** @param {string | undefined} defaultAgent */
export async function startChat(defaultAgent) {
  agents = await listAgents();
  picker.replaceChildren(...agents.map(({ id }) => element("option", { value: id }, id)));
  if (defaultAgent) chooseAgent(defaultAgent);
  watchTasks();
}

picker.onchange = () => {
  chooseAgent(picker.value);
  rememberPlace();
};

byId("new-conversation", HTMLButtonElement).onclick = () => {
  const place = queryOf({ agent: picker.value });
  history.pushState(null, "", `#${place}`);
  revealConversation();
  openChat(place);
};

byId("refresh-tasks", HTMLButtonElement).onclick = () => Promise.all([loadTasks(), conversation?.refresh()]);

onSend((parts, clear) => {
  // The word would decide nothing and start a new turn, which is not what its writer means.
  const newest = conversation?.turns.findLast((turn) => turn.task && !turn.lost)?.task;
  if (isVerdict(textOf(parts, "\n")) && newest && pendingCalls(newest).length > 0) return warn("A tool call is waiting. Decide on it with the buttons under it.");
  clear();
  send(picker.value, parts);
});
