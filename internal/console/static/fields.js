// JSON laid out for reading: each member under its name, and a string as the text that it holds.

import { element } from "./dom.js";

const deepest = 4;
const mostMembers = 200;
/** Characters that show as nothing, or reorder their neighbours, and could hide what a call does. */
const unseen = /([^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}])/u;

/** A number as it was written, which JavaScript's own might round. */
class Written {
  /** @param {string} source */
  constructor(source) {
    this.source = source;
  }

  toJSON() {
    return /** @type {{rawJSON?: (text: string) => unknown}} */ (JSON).rawJSON?.(this.source) ?? this.source;
  }
}

/**
 * Parses JSON without rounding a number.
 * @param {string} text
 */
export function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const revive = (_, value, context) =>
    (typeof value === "number" && context?.source && context.source !== String(value) ? new Written(context.source) : value);
  return JSON.parse(text, revive);
}

/** @param {string} text */
function revealed(text) {
  return text.split(unseen).map((piece, place) =>
    (place % 2 ? element("mark", {}, `U+${piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`) : piece));
}

/**
 * @param {unknown} value
 * @returns {HTMLElement}
 */
export function fieldsView(value, depth = 0) {
  const members = value && typeof value === "object" && !(value instanceof Written) ? Object.entries(value) : [];
  if (members.length > 0 && members.length <= mostMembers && depth < deepest) {
    return element("dl", { className: Array.isArray(value) ? "fields items" : "fields" }, ...members.flatMap(([name, member]) => [
      element("dt", {}, ...revealed(name)),
      element("dd", {}, fieldsView(member, depth + 1)),
    ]));
  }
  const isText = typeof value === "string" && value.trim() !== "";
  const shown = element("pre", { className: isText ? "value" : "value literal" });
  // One at a time, since a long text can have more pieces than a call takes arguments.
  for (const piece of revealed(isText ? value : (JSON.stringify(value, null, 2) ?? "null"))) shown.append(piece);
  return shown;
}

/**
 * A call's arguments on one line, with no quotes or escapes around a string.
 * @param {string} text
 */
export function argumentsLine(text) {
  try {
    const members = text.trimStart().startsWith("{") ? Object.entries(parseExactly(text)) : undefined;
    return members?.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`).join(", ") ?? text;
  } catch {
    return text;
  }
}

/** @param {string} text A call's arguments, which a peer may not have written as JSON. */
export function argumentsView(text) {
  try {
    return fieldsView(parseExactly(text));
  } catch {
    return fieldsView(text);
  }
}
