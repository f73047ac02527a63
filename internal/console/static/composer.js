// The message that is being written: its text and its files. Each conversation keeps its own draft.

import { getCard } from "./api.js";
import { byId, element, onSingleClick, problemNotice } from "./dom.js";
import { fileSize } from "./format.js";
import { areSmall, recall, remember } from "./memory.js";
import { lacksFiles } from "./outbox.js";
import { rawSize, textOf } from "./task.js";

/** @import { Part } from "./task.js" */

/** Reading more would stall the page, and is far over the gateway's default limit on a body. */
const largestFile = 32e6;

const form = byId("composer", HTMLFormElement);
const prompt = byId("prompt", HTMLTextAreaElement);
const send = byId("send", HTMLButtonElement);
const chooser = byId("files", HTMLInputElement);
const problem = byId("composer-problem", HTMLElement);
const touchOnly = matchMedia("(pointer: coarse)");

/** @type {Map<string, Part[]>} By draft. It also has the files that are too large for the tab's storage. */
const attached = new Map();
let draft = "";
let agent = "";
/** Files that are still being read, without which the message must not go. */
let reading = 0;

/** @returns {Part[]} */
const files = (name = draft) => attached.get(name) ?? recall(`files ${name}`) ?? [];

/** A touch screen's keyboard would cover the conversation. */
export function focusPrompt() {
  if (!touchOnly.matches) prompt.focus();
}

/** @param {string} text */
export function warn(text) {
  problem.replaceChildren(...(text ? [problemNotice(text)] : []));
}

function drawFiles() {
  byId("attached", HTMLElement).replaceChildren(...files().map((file) => {
    const remove = element("button", { type: "button", className: "plain small", ariaLabel: `Remove ${file.filename}` }, "×");
    onSingleClick(remove, () => setFiles(files().filter((other) => other !== file)));
    return element("li", {}, element("bdi", {}, file.filename ?? "File"), element("span", { className: "quiet" }, fileSize(rawSize(file))), remove);
  }));
}

/** @param {Part[]} parts */
function setFiles(parts, name = draft) {
  attached.set(name, parts);
  remember(`files ${name}`, parts.length > 0 && areSmall(parts) && parts);
  drawFiles();
}

/** @param {string} text */
function setText(text) {
  prompt.value = text;
  remember(`draft ${draft}`, text);
}

/** @param {string} name */
export function openDraft(name) {
  if (name === draft) return;
  draft = name;
  prompt.value = recall(`draft ${name}`) ?? "";
  attached.set(name, files());
  warn("");
  drawFiles();
}

/** @param {Part[]} parts A message to edit, which joins whatever has been written since. */
export function restore(parts) {
  setText([textOf(parts, "\n"), prompt.value].filter(Boolean).join("\n"));
  setFiles([...parts.filter((part) => part.raw !== undefined), ...files()]);
  if (lacksFiles(parts)) warn("The console no longer has this message's files. Attach them again, then send.");
  focusPrompt();
}

/**
 * @param {string} id
 * @param {boolean} ready
 */
export function address(id, ready) {
  agent = id;
  prompt.placeholder = id && `Message ${id}`;
  send.disabled = !id || !ready;
}

/**
 * @param {File} file
 * @returns {Promise<Part>}
 */
function read(file) {
  return new Promise((resolve, reject) => {
    if (file.size === 0 || file.size > largestFile) return reject(new Error(`${file.name} is ${file.size ? `over ${fileSize(largestFile)}` : "empty"}.`));
    const reader = new FileReader();
    // A browser guesses a type from the name, and calls TypeScript a video. Given none, the gateway reads the bytes.
    const mediaType = /^(text|image)\/|^application\/(pdf|json)$/.test(file.type) ? file.type : undefined;
    reader.onload = () => resolve({ raw: String(reader.result).replace(/^.*?;base64,/, ""), filename: file.name, mediaType });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

/** @param {File[]} chosen */
async function attach(chosen) {
  const [name, receiver] = [draft, agent];
  warn("");
  reading++;
  for (const outcome of await Promise.allSettled(chosen.map(read))) {
    if (outcome.status === "fulfilled") setFiles([...files(name), outcome.value], name);
    else warn(outcome.reason.message);
  }
  reading--;
  const modes = (await getCard(receiver).catch(() => undefined))?.defaultInputModes;
  if (files().length > 0 && modes?.every((mode) => mode === "text/plain")) warn(`The card of ${receiver} lists only plain text, so it may refuse files.`);
}

/**
 * @param {Event} event
 * @param {DataTransfer | null} transfer
 */
function takeFiles(event, transfer) {
  if (!transfer?.files.length) return;
  event.preventDefault();
  attach([...transfer.files]);
}

/** @param {(parts: Part[], clear: () => void) => void} deliver It calls clear if it takes the message. */
export function onSend(deliver) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const parts = [...(prompt.value.trim() ? [{ text: prompt.value }] : []), ...files()];
    if (send.disabled || reading > 0 || parts.length === 0) return;
    focusPrompt();
    deliver(parts, () => {
      setText("");
      setFiles([]);
      warn("");
    });
  };
}

prompt.oninput = () => remember(`draft ${draft}`, prompt.value);

// A touch keyboard has no Shift+Enter, so there Enter starts a new line.
prompt.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || touchOnly.matches) return;
  event.preventDefault();
  form.requestSubmit();
};

// Cells that are copied from a spreadsheet come with a picture of themselves.
prompt.onpaste = (event) => {
  if (!event.clipboardData?.types.includes("text/html") || !event.clipboardData.getData("text/plain")) takeFiles(event, event.clipboardData);
};

// The panels take a drop too, since a browser would leave the page to show the file.
document.ondrop = (event) => {
  if (form.checkVisibility()) takeFiles(event, event.dataTransfer);
};
document.ondragover = (event) => {
  if (form.checkVisibility() && event.dataTransfer?.types.includes("Files")) event.preventDefault();
};

byId("attach", HTMLButtonElement).onclick = () => chooser.click();
chooser.onchange = () => {
  attach([...(chooser.files ?? [])]);
  chooser.value = "";
};
