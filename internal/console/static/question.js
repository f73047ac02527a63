// The form that answers a task which waits: an approval of tool calls, or a reply in words.

import { decisionButton, element } from "./dom.js";
import { argumentsView } from "./fields.js";
import { recall, remember, remembered } from "./memory.js";
import { argumentsOf } from "./tool-call.js";

/** @import { Part, Task } from "./task.js" */
/**
 * @typedef {{id: string, name: string, args: unknown}} PendingCall
 * @typedef {{reply(parts: Part[]): void, cancel(): void}} Actions
 */

/** @param {Task} task */
function approvalOf(task) {
  return task.status.message?.parts.find((part) => part.data?.approval)?.data.approval;
}

/**
 * @param {Task} task
 * @returns {PendingCall[]}
 */
export function pendingCalls(task) {
  const calls = approvalOf(task)?.calls;
  return Array.isArray(calls) ? calls.filter((call) => typeof call?.id === "string") : [];
}

/**
 * Changes only when the task asks something else.
 * @param {Task} task
 */
export function questionKey(task) {
  const calls = pendingCalls(task);
  return calls.length > 0 ? JSON.stringify(calls) : `${task.status.timestamp} ${task.status.message?.messageId}`;
}

/**
 * Whether a message reads as the answer to a request for approval.
 * @param {string} text
 */
export function isVerdict(text) {
  return /^\s*(approved?|yes|deny|denied|reject(ed)?|no)[\p{P}\s]*$/iu.test(text);
}

/**
 * @param {Task} task
 * @param {Actions} actions
 */
export function questionForm(task, actions) {
  const cancel = decisionButton("plain cancel", "Cancel task", actions.cancel);
  const calls = pendingCalls(task);
  return calls.length > 0 ? approvalForm(task, calls, actions, cancel) : replyForm(task, actions, cancel);
}

/**
 * @param {Task} task
 * @param {Actions} actions
 * @param {HTMLElement} cancel
 */
function replyForm(task, actions, cancel) {
  const field = element("input", { ariaLabel: "Your reply", placeholder: "Your reply", required: true, dir: "auto" });
  remembered(field, `reply ${task.id} ${questionKey(task)}`);
  const form = element("form", { className: "question" },
    element("div", { className: "choices" }, field, element("button", { className: "primary" }, "Reply"), cancel));
  form.onsubmit = (event) => {
    event.preventDefault();
    actions.reply([{ text: field.value }]);
  };
  return form;
}

export function reasonField() {
  return element("input", { className: "reason", ariaLabel: "Reason for denying", placeholder: "Reason, if you deny (optional)", dir: "auto" });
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
  const approvers = approvalOf(task).approvers;
  const isOthers = Array.isArray(approvers) && approvers.length > 0;
  const boxes = calls.map((call) => {
    const name = `unticked ${task.id} ${call.id}`;
    const box = element("input", { type: "checkbox", checked: !recall(name) });
    // A call that was unticked and is then asked about alone keeps its box.
    box.hidden = isOthers || (!several && box.checked);
    box.onchange = () => remember(name, !box.checked);
    return box;
  });
  const rows = calls.map((call, place) => {
    const shown = task.artifacts?.find((artifact) => artifact.artifactId === `tool_call_${call.id}`);
    return element("div", { className: "call" },
      element("label", {}, boxes[place], element("strong", {}, String(call.name)), element("span", { className: "quiet" }, shown?.metadata?.agent ?? "")),
      argumentsView(shown ? argumentsOf(shown) : JSON.stringify(call.args ?? {})));
  });
  const reason = remembered(reasonField(), `reason ${task.id} ${calls[0].id}`);
  /** @param {(call: PendingCall, place: number) => boolean} approves */
  const decide = (approves) => () => actions.reply(decision(calls, calls.filter(approves), reason.value.trim()));
  const choices = isOthers ? [] : [
    reason,
    decisionButton("primary approve", boxes[0].hidden ? "Approve" : "Approve selected", decide((_, place) => boxes[place].checked)),
    decisionButton("deny", several ? "Deny all" : "Deny", decide(() => false)),
  ];
  const whose = isOthers ? `the approval of ${approvers.join(" or ")}` : "your approval";
  return element("div", { className: "question", role: "group", ariaLabel: "Approval" },
    element("h3", {}, `${several ? "These tool calls need" : "This tool call needs"} ${whose}`),
    ...rows,
    element("div", { className: "choices" }, ...choices, cancel));
}

/**
 * The data part decides each call by its id, so it cannot answer a question that was never shown. The
 * text is for people who read the history.
 * @param {PendingCall[]} calls
 * @param {PendingCall[]} approved
 * @param {string} reason
 * @returns {Part[]}
 */
function decision(calls, approved, reason) {
  /** @param {PendingCall} call */
  const verdict = (call) => (approved.includes(call) ? "approve" : "reject");
  const words = calls.map((call) => `${approved.includes(call) ? "approve" : "deny"} ${call.name}`).join(", ");
  const denied = calls.filter((call) => !approved.includes(call));
  return [{ text: reason && denied.length > 0 ? `${words}: ${reason}` : words }, {
    data: {
      decision_type: "batch",
      decisions: Object.fromEntries(calls.map((call) => [call.id, verdict(call)])),
      rejection_reasons: Object.fromEntries(denied.map((call) => [call.id, reason])),
    },
  }];
}
