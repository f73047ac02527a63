// Joins the parts. The URL's fragment names the agent and the conversation, so a reload carries on.

import { ApiError, listAgents } from "./api.js";
import { Conversation } from "./conversation.js";
import { byId, element, problemNotice } from "./dom.js";
import { inspectAgent } from "./inspector.js";
import { revealConversation } from "./panels.js";
import { newId } from "./task.js";
import { loadTasks, markConversation, noteTask } from "./task-list.js";

/** @import { Agent } from "./api.js" */

const picker = byId("agent", HTMLSelectElement);
const composer = byId("composer", HTMLFormElement);
const prompt = byId("prompt", HTMLTextAreaElement);
const send = byId("send", HTMLButtonElement);
const stop = byId("stop", HTMLButtonElement);
const touchOnly = matchMedia("(pointer: coarse)");

/** @type {Agent[]} */
let agents = [];
/** @type {Conversation | undefined} */
let conversation;

/** A touch screen's keyboard would cover the conversation. */
function focusPrompt() {
  if (!touchOnly.matches) prompt.focus();
}

function drawControls() {
  if (!conversation) return;
  const { running, loading, turns } = conversation;
  if (!running && document.activeElement === stop) focusPrompt();
  send.hidden = Boolean(running);
  send.disabled = Boolean(running) || loading || !picker.value;
  stop.hidden = !running;
  stop.disabled = !running?.task;
  byId("welcome", HTMLElement).hidden = loading || turns.length > 0;
}

/** @param {string} id A hidden agent is in no listing, but a link or a task can name it. */
function chooseAgent(id) {
  if (id && ![...picker.options].some((option) => option.value === id)) picker.append(element("option", { value: id }, id));
  picker.value = id;
  prompt.placeholder = id && `Message ${id}`;
  byId("welcome-name", HTMLElement).textContent = id || "No agents";
  byId("welcome-description", HTMLElement).textContent = id
    ? agents.find((agent) => agent.id === id)?.description || "Send a message to start a conversation."
    : "This gateway lists no agent for you.";
  inspectAgent(id);
  drawControls();
}

/** @param {string} [context] */
function fragment(context) {
  return `#${new URLSearchParams({ agent: picker.value, ...(context && { context }) })}`;
}

function rememberPlace() {
  history.replaceState(null, "", fragment(conversation?.turns.length ? conversation.id : undefined));
}

async function openFragment() {
  const place = new URLSearchParams(location.hash.slice(1));
  const [agent, context] = [place.get("agent"), place.get("context")];
  conversation?.close();
  const opened = (conversation = new Conversation(context || newId(), { onDrawn: drawControls, onAnswered: focusPrompt, onStatus: noteTask }));
  const loaded = context && opened.load(place.get("task") ?? undefined);
  markConversation(opened.id);
  chooseAgent(agent || picker.value);
  focusPrompt();
  await loaded;
  if (opened === conversation && !agent) chooseAgent(opened.turns.at(-1)?.agent || picker.value);
}

async function start() {
  try {
    agents = await listAgents();
  } catch (thrown) {
    byId("problem", HTMLElement).replaceChildren(problemNotice(ApiError.from(thrown).summary, start));
    return;
  }
  picker.replaceChildren(...agents.map(({ id }) => element("option", { value: id }, id)));
  window.onhashchange = openFragment;
  byId("new-conversation", HTMLButtonElement).onclick = () => {
    history.pushState(null, "", fragment());
    revealConversation();
    openFragment();
  };
  await Promise.all([openFragment(), loadTasks()]);
}

picker.onchange = () => {
  chooseAgent(picker.value);
  rememberPlace();
};

composer.onsubmit = (event) => {
  event.preventDefault();
  if (send.disabled || !prompt.value.trim()) return;
  focusPrompt();
  conversation?.send(picker.value, prompt.value);
  prompt.value = "";
  rememberPlace();
};

prompt.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
};

stop.onclick = () => conversation?.running?.cancel();

start();
