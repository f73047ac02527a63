// An operator's list of tasks, across tenants.

import { arrange, badge, element, timeElement } from "./dom.js";
import { askToErase } from "./erase.js";
import { clock } from "./format.js";
import { listAllTasks } from "./operator-api.js";
import { operatorTaskScreen } from "./operator-task.js";
import { cells, keepLoaded, labelled, rememberFilters, selectOf, table } from "./screen.js";
import { states } from "./task.js";
import { operatorLink } from "./timeline.js";

/** @import { Summary } from "./operator-api.js" */

const rowsPerPage = 50;

/** @param {Summary} task */
function row({ id, tenant, user, agent, state, updated_at: updatedAt }) {
  return element("tr", {}, ...cells([
    element("a", { className: "task-id", href: operatorLink(id), title: id }, id),
    badge(states[state] ?? states.TASK_STATE_WORKING), tenant, user ?? "", agent, timeElement(new Date(updatedAt), clock),
  ]));
}

/**
 * @param {URLSearchParams} place
 * @param {AbortSignal} leaving
 */
export function operatorTasksScreen(place, leaving) {
  const id = place.get("task");
  if (id) return operatorTaskScreen(id, leaving);
  const [tenant, user, agent] = ["tenant", "user", "agent"].map((name) => element("input", { name, value: place.get(name) ?? "", placeholder: "Any" }));
  const state = selectOf("state", [["", "Any"], ...Object.entries(states).map(([value, { label }]) => /** @type {[string, string]} */ ([value, label]))], place.get("state"));
  const readFilters = () => Object.fromEntries([tenant, user, agent, state].map(({ name, value }) => [name, value.trim()]));
  const body = element("tbody");
  const none = element("p", { className: "hint", hidden: true }, "No task matches.");
  const more = element("button", { className: "more", hidden: true }, "Load more");
  /** @type {Map<string, HTMLElement>} By all that a row shows, so that one which has not changed keeps the focus. */
  let rows = new Map();
  let filters = readFilters();
  let wantedRows = rowsPerPage;

  // Every row on show is read again, so that a later page's states stay true too.
  const { status, reload } = keepLoaded(async (options) => {
    const { tasks, hasMore } = await listAllTasks(filters, wantedRows, options);
    const known = rows;
    rows = new Map(tasks.map((task) => [JSON.stringify(task), known.get(JSON.stringify(task)) ?? row(task)]));
    arrange(body, [...rows.values()]);
    more.hidden = !hasMore;
    none.hidden = rows.size > 0;
  }, leaving, () => true);

  const restart = () => {
    [filters, wantedRows] = [readFilters(), rowsPerPage];
    rememberFilters("tasks", filters);
    reload();
  };
  more.onclick = () => {
    wantedRows = rows.size + rowsPerPage;
    reload();
  };
  const controls = element("div", { className: "controls" },
    labelled("Tenant", tenant), labelled("User", user), labelled("Agent", agent), labelled("State", state));
  for (const control of [tenant, user, agent, state]) control.onchange = restart;
  return [element("div", { className: "sheet all-tasks" },
    element("div", { className: "heading" },
      element("h2", {}, "All tasks"),
      element("button", { onclick: restart }, "Refresh"),
      element("button", { className: "danger erase", onclick: () => askToErase({ tenant: filters.tenant, user: filters.user }, restart) }, "Erase…")),
    controls, status, table(["Task", "State", "Tenant", "User", "Agent", "Last change"], body), none, more)];
}
