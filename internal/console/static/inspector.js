// The raw side of things: stream events, requests as curl commands, and the agent's card.

import { ApiError, getCard, traffic } from "./api.js";
import { curlCommand } from "./curl.js";
import { announce, byId, element, jsonBlock, problemNotice } from "./dom.js";
import { keepEndOnResize, painter } from "./paint.js";

/** @import { Call, Frame } from "./api.js" */
/** @import { StreamEvent } from "./task.js" */

const mostEntries = 500;
const copyLabel = "Copy as curl";

const tabs = ["events", "requests", "card"].map((name) => ({
  tab: byId(`${name}-tab`, HTMLButtonElement),
  panel: byId(`${name}-panel`, HTMLElement),
}));
const cardPanel = byId("card-panel", HTMLElement);
let cardAgent = "";

/**
 * Returns a function that adds to a log, which keeps its newest entries.
 * @param {string} name
 */
function log(name) {
  const list = byId(name, HTMLElement);
  const panel = byId(`${name}-panel`, HTMLElement);
  keepEndOnResize(panel);
  /** @type {(() => HTMLElement)[]} */
  const waiting = [];
  const repaint = painter(panel, () => {
    list.append(...waiting.splice(0).slice(-mostEntries).map((build) => build()));
    while (list.childElementCount > mostEntries) list.firstElementChild?.remove();
  });
  return (/** @type {() => HTMLElement} */ build) => {
    waiting.push(build);
    repaint();
  };
}

/**
 * An entry whose body is built when it is first opened.
 * @param {(Node | string)[]} summary
 * @param {() => Node[]} body
 */
function entry(summary, body) {
  const details = element("details", {}, element("summary", {}, ...summary));
  details.addEventListener("toggle", () => details.append(...body()), { once: true });
  return element("li", {}, details);
}

/** @param {StreamEvent} event */
function gist({ task, statusUpdate, artifactUpdate }) {
  if (!artifactUpdate) return (task ?? statusUpdate)?.status.state ?? "";
  const { artifactId, parts } = artifactUpdate.artifact;
  const text = parts[0]?.text;
  return text === undefined ? artifactId : `${artifactId} ${JSON.stringify(text.slice(0, 60))}`;
}

/**
 * @param {Frame} frame
 * @param {string} kind
 * @param {string} preview
 */
function eventEntry({ id, data }, kind, preview) {
  return entry(
    [element("strong", {}, kind), element("span", { className: "preview" }, preview)],
    () => [element("pre", {}, `${id && `id: ${id}\n`}data: ${data}`)]);
}

/** @param {Call} call */
function requestEntry(call) {
  const tone = call.status >= 200 && call.status < 300 ? "good" : "bad";
  return entry([
    element("strong", {}, call.method),
    element("span", { className: "preview" }, call.path),
    element("span", { className: `badge ${tone}` }, String(call.status || "No reply")),
  ], () => {
    const command = element("pre", {}, curlCommand(call));
    const copy = element("button", { className: "copy", onclick: () => copyText(command, copy) }, copyLabel);
    return [command, copy];
  });
}

/**
 * @param {HTMLElement} source
 * @param {HTMLElement} button
 */
async function copyText(source, button) {
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // A page that came over plain HTTP from another machine has no clipboard.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected: copy it with your keyboard";
  }
  announce(button.textContent);
  button.onblur = () => (button.textContent = copyLabel);
}

async function loadCard() {
  const agent = cardAgent;
  cardPanel.replaceChildren();
  if (!agent || cardPanel.hidden) return;
  const drawn = await getCard(agent).then(jsonBlock, (thrown) => problemNotice(ApiError.from(thrown).summary, loadCard));
  if (agent === cardAgent) cardPanel.replaceChildren(drawn);
}

/** @param {string} agent */
export function inspectAgent(agent) {
  if (agent === cardAgent) return;
  cardAgent = agent;
  loadCard();
}

/** @param {number} chosen */
function selectTab(chosen) {
  tabs.forEach(({ tab, panel }, place) => {
    tab.ariaSelected = String(place === chosen);
    tab.tabIndex = place === chosen ? 0 : -1;
    panel.hidden = place !== chosen;
  });
  loadCard();
}

tabs.forEach(({ tab }, place) => {
  tab.onclick = () => selectTab(place);
  tab.onkeydown = ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    const next = (place + (key === "ArrowRight" ? 1 : tabs.length - 1)) % tabs.length;
    selectTab(next);
    tabs[next].tab.focus();
  };
});
selectTab(0);

const [logEvent, logRequest] = [log("events"), log("requests")];
traffic.onCall = (call) => logRequest(() => requestEntry(call));
traffic.onFrame = (frame, event) => {
  // Read now, because the event becomes part of a task that goes on changing.
  const [kind, preview] = [Object.keys(event)[0], gist(event)];
  logEvent(() => eventEntry(frame, kind, preview));
};
