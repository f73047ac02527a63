// The caller's tasks. The gateway filters by state and age; the search looks through what is loaded.

import { ApiError, listTasks } from "./api.js";
import { badge } from "./artifacts.js";
import { arrange, byId, element, problemNotice } from "./dom.js";
import { stateOf, states, textOf } from "./task.js";

/** @import { Task } from "./task.js" */
/** @typedef {{item: HTMLElement, link: HTMLElement, state: string, contextId: string, words: string}} Row */

const tasksPerPage = "30";
const hourMs = 3_600_000;

const search = byId("task-search", HTMLInputElement);
const stateFilter = byId("task-state", HTMLSelectElement);
const ageFilter = byId("task-age", HTMLSelectElement);
const more = byId("more-tasks", HTMLButtonElement);
const problem = byId("task-problem", HTMLElement);

/** @type {Map<string, Row>} By task id, newest first. */
let rows = new Map();
/** @type {Map<string, Row>} Noted since the last page was asked for, so that page may lack them. */
const noted = new Map();
let nextPage = "";
let openContext = "";
let loading = new AbortController();

/** @param {Date} when */
function shortTime(when) {
  const today = when.toDateString() === new Date().toDateString();
  return when.toLocaleString([], today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

/**
 * @param {Task} task
 * @returns {Row}
 */
function rowOf(task) {
  const prompt = textOf(task.history?.[0]?.parts, " ");
  const agent = String(task.metadata?.aura_agent ?? "");
  const when = new Date(task.status.timestamp ?? Date.now());
  const link = element("a", { href: `#${new URLSearchParams({ context: task.contextId, task: task.id })}` },
    element("span", { className: "title" }, prompt.slice(0, 200) || "No text"),
    element("span", { className: "facts" },
      badge(stateOf(task)),
      element("span", { className: "agent" }, agent),
      element("time", { dateTime: when.toISOString(), title: when.toLocaleString() }, shortTime(when))));
  const words = [prompt, agent, task.id, task.contextId].join("\n").toLowerCase();
  return { item: element("li", {}, link), link, state: task.status.state, contextId: task.contextId, words };
}

function draw() {
  const wanted = search.value.trim().toLowerCase();
  const shown = [...rows.values()].filter((row) => row.words.includes(wanted) && [row.state, ""].includes(stateFilter.value));
  for (const row of shown) row.link.ariaCurrent = String(row.contextId === openContext);
  arrange(byId("task-list", HTMLElement), shown.map((row) => row.item));
  const filtered = wanted || stateFilter.value || ageFilter.value;
  const none = filtered ? `No ${nextPage ? "loaded " : ""}task matches.` : "No tasks yet.";
  byId("no-tasks", HTMLElement).textContent = shown.length > 0 ? "" : none;
  more.hidden = !nextPage;
}

/**
 * @param {Row} row
 * @param {string} id
 */
function putFirst(row, id) {
  rows.delete(id);
  rows = new Map([[id, row], ...rows]);
}

/** @param {string} [pageToken] */
export async function loadTasks(pageToken = "") {
  loading.abort();
  noted.clear();
  const { signal } = (loading = new AbortController());
  const statusTimestampAfter = ageFilter.value && new Date(Date.now() - Number(ageFilter.value) * hourMs).toISOString();
  problem.replaceChildren();
  try {
    const page = await listTasks({ status: stateFilter.value, statusTimestampAfter, pageSize: tasksPerPage, pageToken }, signal);
    if (!pageToken) rows = new Map();
    for (const task of page.tasks) rows.set(task.id, rowOf(task));
    noted.forEach(putFirst);
    nextPage = page.nextPageToken;
    draw();
  } catch (thrown) {
    if (!signal.aborted) problem.replaceChildren(problemNotice(ApiError.from(thrown).summary, () => loadTasks(pageToken)));
  }
}

/**
 * Moves a task whose state has changed to the top, at no cost to the caller's request quota.
 * @param {Task} task
 */
export function noteTask(task) {
  const row = rowOf(task);
  noted.set(task.id, row);
  putFirst(row, task.id);
  draw();
}

/** @param {string} contextId */
export function markConversation(contextId) {
  openContext = contextId;
  draw();
}

stateFilter.append(...Object.entries(states).map(([value, { label }]) => element("option", { value }, label)));
search.oninput = draw;
stateFilter.onchange = ageFilter.onchange = byId("refresh-tasks", HTMLButtonElement).onclick = () => loadTasks();
more.onclick = () => loadTasks(nextPage);
