// The credential, and whose page this is. The credential leaves the tab only in the Authorization header.

import { byId } from "./dom.js";
import { handOver, recall, remember } from "./memory.js";

/**
 * @typedef {object} Me
 * @property {string} tenant Empty for somebody who is only an operator.
 * @property {string} user
 * @property {string[]} groups
 * @property {string[]} operators
 * @property {string} [default_agent]
 * @property {number} keep_alive_secs
 */

const dialog = byId("sign-in", HTMLDialogElement);
const field = byId("credential", HTMLInputElement);
const signIn = byId("open-sign-in", HTMLButtonElement);
const cancel = byId("cancel-sign-in", HTMLButtonElement);
const signOut = byId("sign-out", HTMLButtonElement);

/** @type {(() => void)[]} */
const waiting = [];
/** @type {string | null} Held here too, since the storage is emptied before the page goes. */
let pageOwner = recall("owner");

/** @returns {string | null} */
export function credential() {
  return recall("credential");
}

/**
 * Resolves once there is a credential to try in place of the one that got a 401.
 * @param {string | null} refused
 * @param {string} reason
 * @returns {Promise<void>}
 */
export async function replaceCredential(refused, reason) {
  const current = credential();
  if (current !== null && current !== refused) return;
  remember("credential", null);
  remember("open", false);
  ask(refused === null ? "" : reason);
  return new Promise((resolve) => waiting.push(resolve));
}

/** @param {string} problem */
function ask(problem) {
  cancel.hidden = !recall("open");
  if (dialog.open) return;
  byId("sign-in-problem", HTMLElement).textContent = problem;
  dialog.showModal();
}

/**
 * Loads the page afresh, with nothing of its last owner's.
 * @param {string | null} secret
 */
function startOver(secret) {
  document.body.hidden = true;
  handOver(secret);
  location.replace(location.pathname);
}

/**
 * Resolves if the page is this person's or nobody's yet. Otherwise it starts over and never resolves,
 * so that no request of the last owner goes out under the new credential.
 * @param {Me} me
 * @returns {Promise<void>}
 */
export async function claimPage({ tenant, user, operators }) {
  const owner = JSON.stringify([tenant, user, operators]);
  pageOwner ??= owner;
  if (pageOwner !== owner) return new Promise(() => startOver(credential()));
  remember("owner", owner);
  if (credential() === null) remember("open", true);
  else if (recall("open") && operators.length === 0) {
    // A gateway that needs no credential refuses none, and takes a mistyped key for no key.
    remember("credential", null);
    ask("That is not the key of an operator.");
  }
  const names = [[user, tenant].filter(Boolean).join(" at "), operators.length > 0 && `operator ${operators.join(", ")}`];
  byId("who", HTMLElement).textContent = names.filter(Boolean).join(", ");
  signIn.hidden = credential() !== null;
  signOut.hidden = !signIn.hidden;
}

byId("sign-in-form", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  const secret = field.value.trim();
  field.value = "";
  remember("credential", secret);
  if (waiting.length === 0) return location.reload();
  dialog.close();
  for (const resume of waiting.splice(0)) resume();
};

// Nothing behind the dialog works while a request waits for it, so Escape does not then dismiss it.
dialog.onclose = () => {
  if (waiting.length > 0 && !dialog.open) dialog.showModal();
};

signIn.onclick = () => ask("");
cancel.onclick = () => dialog.close();
signOut.onclick = () => startOver(null);
signOut.hidden = credential() === null;

// Back can bring a page out of the browser's cache after its owner has gone.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) location.reload();
});
