// The routes that an operator uses.

import { ApiError, json, queryOf, request } from "./http.js";
import { parseExactly } from "./fields.js";

/** @import { Options } from "./http.js" */
/** @import { Task } from "./task.js" */

/**
 * @typedef {{id: string, tenant: string, user: string, agent: string, state: string, updated_at: string, started_at?: string}} Summary
 * @typedef {Record<string, any>} Step One line of what the agent did, as the stored format has it.
 * @typedef {Summary & {task: Task, steps: Step[]}} Detail
 * @typedef {{calls: number, input_tokens: number, output_tokens: number, usd: number}} Amounts
 * @typedef {Amounts & {day: string, tenant?: string, agent?: string, model?: string}} UsageRow
 */

const largestPage = 100;

/** @param {string} id */
const taskPath = (id) => `/admin/v1/tasks/${encodeURIComponent(id)}`;

/**
 * Reads the newest tasks. A page can be short or empty though more follow it.
 * @param {Record<string, string>} filters
 * @param {number} count
 * @param {Options} options
 */
export async function listAllTasks(filters, count, options) {
  /** @type {Summary[]} */
  const tasks = [];
  let token = "";
  do {
    const size = String(Math.min(count - tasks.length, largestPage));
    const page = await json("GET", `/admin/v1/tasks?${queryOf({ ...filters, page_size: size, page_token: token })}`, options);
    tasks.push(...page.tasks);
    token = page.next_page_token ?? "";
  } while (token && tasks.length < count);
  return { tasks, hasMore: token !== "" };
}

/**
 * @param {string} id
 * @param {Options} options
 * @returns {Promise<Detail>}
 */
export async function getDetail(id, options) {
  const text = await request("GET", taskPath(id), options);
  const detail = JSON.parse(text);
  // Only arguments need their numbers as they were written. Times and prices are reckoned with.
  const exact = parseExactly(text).steps;
  detail.steps.forEach((/** @type {Step} */ step, /** @type {number} */ place) => (step.reply &&= exact[place].reply));
  return detail;
}

/**
 * @param {string} id
 * @param {string} blob
 */
export function getResult(id, blob) {
  return request("GET", `${taskPath(id)}/results/${encodeURIComponent(blob)}`, {});
}

/** @param {string} id */
export function cancelAnyTask(id) {
  return request("POST", `${taskPath(id)}:cancel`, {});
}

/**
 * @param {string} tenant
 * @param {string} user Empty for the whole tenant.
 * @returns {Promise<{conversations: number}>}
 */
export async function erase(tenant, user) {
  // A browser would resolve such a name as a step up the path, and so erase more than was asked.
  if ([tenant, user].some((name) => /^\.\.?$/.test(name))) throw new ApiError(0, { message: "a browser cannot send that name" });
  return json("DELETE", `/admin/v1/tenants/${encodeURIComponent(tenant)}${user && `/users/${encodeURIComponent(user)}`}`);
}

/**
 * @param {Record<string, string>} query
 * @param {Options} options
 * @returns {Promise<{from: string, to: string, rows: UsageRow[]}>}
 */
export function getUsage(query, options) {
  return json("GET", `/admin/v1/usage?${queryOf(query)}`, options);
}
