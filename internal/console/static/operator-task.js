// One task as an operator sees it: whose it is, what it did and when, and what came of it.

import { badge, element, onSingleClick, problemNotice, Slot } from "./dom.js";
import { askToErase } from "./erase.js";
import { clock, usageText } from "./format.js";
import { ApiError } from "./http.js";
import { cancelAnyTask, getDetail } from "./operator-api.js";
import { PartsView } from "./parts.js";
import { keepLoaded } from "./screen.js";
import { stateOf } from "./task.js";
import { operatorLink, Timeline } from "./timeline.js";
import { promptBubble } from "./turn-view.js";

/** @import { Detail } from "./operator-api.js" */

/** @param {Detail} detail */
function summary({ id, tenant, user, agent, task, started_at: startedAt }) {
  const parent = task.metadata?.parent_task_id;
  const facts = [user ? `${user} at ${tenant}` : tenant, agent, startedAt && clock(new Date(startedAt), "medium"), usageText(task.metadata?.usage), id];
  return [
    element("p", { className: "details" },
      badge(stateOf(task)),
      ...facts.filter(Boolean).map((fact) => element("span", {}, fact ?? "")),
      parent ? element("a", { href: operatorLink(parent) }, "Parent task") : ""),
    ...(task.history ?? []).slice(0, 1).map(promptBubble),
  ];
}

/**
 * @param {string} id
 * @param {AbortSignal} leaving
 */
export function operatorTaskScreen(id, leaving) {
  const [head, timeline, ending, problem] = [new Slot(), new Timeline(id), new PartsView(), element("div", { className: "slot" })];
  const cancel = element("button", { className: "cancel", hidden: true }, "Cancel task");
  const erase = element("button", { className: "danger erase", hidden: true });
  let isOver = false;

  const { status, reload } = keepLoaded(async (options) => {
    const detail = await getDetail(id, options);
    const { task } = detail;
    isOver = stateOf(task).phase === "over";
    head.show(JSON.stringify(task.status), () => summary(detail));
    timeline.show(detail);
    ending.show(task.artifacts?.find(({ artifactId }) => artifactId === "final")?.parts ?? task.status.message?.parts ?? [], false);
    cancel.hidden = isOver;
    erase.hidden = false;
    erase.textContent = detail.user ? "Erase user…" : "Erase tenant…";
    erase.onclick = () => askToErase({ tenant: detail.tenant, user: detail.user ?? "" }, () => (location.hash = "view=tasks"));
  }, leaving, () => !isOver);

  onSingleClick(cancel, async () => {
    problem.replaceChildren();
    await cancelAnyTask(id).catch((thrown) => problem.append(problemNotice(ApiError.from(thrown).summary)));
    reload();
  });
  ending.root.classList.add("answer");
  return [element("div", { className: "sheet" },
    element("div", { className: "heading" }, element("h2", {}, "Task"), cancel, erase),
    status, problem, head.root, timeline.root, ending.root)];
}
