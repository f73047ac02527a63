// What the tab keeps across a reload: the credential, drafts, choices, and messages that are not confirmed.

import { baseUrl } from "./base-url.js";
import { rawSize } from "./task.js";

/** @import { Part } from "./task.js" */

// Gateways under different paths of one origin share the storage, and must not get each other's entries.
const prefix = `aura${baseUrl.slice(location.origin.length)} `;

/** The storage belongs to the next page, whose owner may be somebody else. */
let isHandedOver = false;

/** @param {string} start */
const keysFrom = (start) => Object.keys(sessionStorage).filter((key) => key.startsWith(prefix + start));

/**
 * @param {string} name
 * @returns {any} Null if nothing is kept.
 */
export function recall(name) {
  return JSON.parse(sessionStorage.getItem(prefix + name) ?? "null");
}

/** @param {string} start How the entries' names begin. */
export function recallAll(start) {
  return keysFrom(start).map((key) => recall(key.slice(prefix.length)));
}

/**
 * @param {string} name
 * @param {unknown} value A falsy one removes the entry.
 * @returns {boolean} Whether it fitted.
 */
export function remember(name, value) {
  if (isHandedOver) return false;
  sessionStorage.removeItem(prefix + name);
  try {
    if (value) sessionStorage.setItem(prefix + name, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/**
 * Whether the files among these parts leave room in the storage for text and choices.
 * @param {Part[]} parts
 */
export function areSmall(parts) {
  return parts.reduce((sum, part) => sum + rawSize(part), 0) < 1e6;
}

/**
 * Gives a text field what it held before a reload.
 * @param {HTMLInputElement} field
 * @param {string} name
 */
export function remembered(field, name) {
  field.value = recall(name) ?? "";
  field.oninput = () => remember(name, field.value);
  return field;
}

/**
 * Leaves the next page a credential and nothing else, whatever this one still does before it goes.
 * @param {string | null} credential
 */
export function handOver(credential) {
  if (isHandedOver) return;
  for (const key of keysFrom("")) sessionStorage.removeItem(key);
  remember("credential", credential);
  isHandedOver = true;
}
