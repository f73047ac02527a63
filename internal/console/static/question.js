// The form that answers a task which waits: an approval of tool calls, or a reply in words.

import { argumentsOf } from "./artifacts.js";
import { element } from "./dom.js";

/** @import { Part, Task } from "./task.js" */
/**
 * @typedef {{id: string, name: string, args: unknown}} PendingCall
 * @typedef {{reply(parts: Part[]): void, cancel(): void}} Actions
 */

/**
 * @param {Task} task
 * @returns {PendingCall[]}
 */
export function pendingCalls(task) {
  const calls = task.status.message?.parts.find((part) => part.data?.approval)?.data.approval.calls;
  return Array.isArray(calls) ? calls.filter((call) => typeof call?.id === "string") : [];
}

/**
 * @param {Task} task
 * @param {Actions} actions
 */
export function questionForm(task, actions) {
  const cancel = element("button", { type: "button", className: "plain cancel", onclick: actions.cancel }, "Cancel task");
  const calls = pendingCalls(task);
  return calls.length > 0 ? approvalForm(task, calls, actions, cancel) : replyForm(actions, cancel);
}

/**
 * @param {Actions} actions
 * @param {HTMLElement} cancel
 */
function replyForm(actions, cancel) {
  const field = element("input", { ariaLabel: "Your reply", placeholder: "Your reply", required: true });
  const form = element("form", { className: "question" },
    element("div", { className: "choices" }, field, element("button", { className: "primary" }, "Reply"), cancel));
  form.onsubmit = (event) => {
    event.preventDefault();
    actions.reply([{ text: field.value }]);
  };
  return form;
}

/**
 * This is no form element, so that Enter in the reason approves nothing.
 * @param {Task} task
 * @param {PendingCall[]} calls
 * @param {Actions} actions
 * @param {HTMLElement} cancel
 */
function approvalForm(task, calls, actions, cancel) {
  const several = calls.length > 1;
  const boxes = calls.map(() => element("input", { type: "checkbox", checked: true, hidden: !several }));
  const rows = calls.map((call, place) => {
    const shown = task.artifacts?.find((artifact) => artifact.artifactId === `tool_call_${call.id}`);
    return element("div", { className: "call" },
      element("label", {}, boxes[place], element("strong", {}, String(call.name))),
      element("pre", {}, shown ? argumentsOf(shown) : JSON.stringify(call.args ?? {})));
  });
  const reason = element("input", { className: "reason", ariaLabel: "Reason for denying", placeholder: "Reason, if you deny (optional)" });
  /** @param {(call: PendingCall, place: number) => boolean} approves */
  const decide = (approves) => () => actions.reply(decision(calls, calls.filter(approves), reason.value.trim()));
  return element("div", { className: "question", role: "group", ariaLabel: "Approval" },
    element("h3", {}, several ? "These tool calls need your approval" : "This tool call needs your approval"),
    ...rows,
    element("div", { className: "choices" },
      reason,
      element("button", { className: "primary approve", onclick: decide((_, place) => boxes[place].checked) }, several ? "Approve selected" : "Approve"),
      element("button", { className: "deny", onclick: decide(() => false) }, several ? "Deny all" : "Deny"),
      cancel));
}

/**
 * One word does when it can, since a peer may take text only. Otherwise the data part decides, and
 * the text is for people who read the history.
 * @param {PendingCall[]} calls
 * @param {PendingCall[]} approved
 * @param {string} reason
 * @returns {Part[]}
 */
function decision(calls, approved, reason) {
  if (approved.length === calls.length) return [{ text: "approve" }];
  if (approved.length === 0 && !reason) return [{ text: "deny" }];
  /** @param {PendingCall} call */
  const verdict = (call) => (approved.includes(call) ? "approve" : "reject");
  const words = calls.map((call) => `${approved.includes(call) ? "approve" : "deny"} ${call.name}`).join(", ");
  const denied = calls.filter((call) => !approved.includes(call));
  return [{ text: reason ? `${words}: ${reason}` : words }, {
    data: {
      decision_type: "batch",
      decisions: Object.fromEntries(calls.map((call) => [call.id, verdict(call)])),
      rejection_reasons: Object.fromEntries(denied.map((call) => [call.id, reason])),
    },
  }];
}
