// The turns that share one context id, and which of them are followed.

import { getTask, listTasks } from "./api.js";
import { announce, arrange, byId, problemNotice, Slot } from "./dom.js";
import { ApiError, poll } from "./http.js";
import { forgetUnconfirmed, unconfirmedIn } from "./outbox.js";
import { keepEndOnResize, painter } from "./paint.js";
import { changedAt, stateOf } from "./task.js";
import { Turn } from "./turn.js";
import { TurnView } from "./turn-view.js";

/** @import { Part, Task } from "./task.js" */
/** @import { TurnActions } from "./turn-view.js" */
/**
 * @typedef {object} Hooks
 * @property {() => void} onDrawn
 * @property {(task: Task) => void} onStatus
 * @typedef {Hooks & TurnActions} Observer
 */

const turnsPerPage = "20";
/** A browser opens six HTTP/1.1 connections to a host, and a cancel must find one free. */
const mostStreams = 3;
const lostText = "The gateway no longer has the faded turns, so the agent does not remember them.";

const transcript = byId("transcript", HTMLElement);
const list = byId("turns", HTMLElement);
const earlier = byId("earlier-turns", HTMLButtonElement);
const problem = byId("problem", HTMLElement);

keepEndOnResize(transcript);

/**
 * Whether a task that was read says more than a turn knows.
 * @param {Task} task
 * @param {Turn} turn
 */
function isNews(task, { task: known, sending }) {
  if (sending || !known) return !sending;
  if (stateOf(known).phase === "over") return false;
  return changedAt(task) > changedAt(known) || stateOf(task).phase === "over";
}

export class Conversation {
  /** @type {Turn[]} In the order that they were sent. */
  turns = [];
  loading = false;
  /** The id of the task that the address names. */
  marked = "";

  #observer;
  /** @type {WeakMap<Turn, TurnView>} */
  #views = new WeakMap();
  /** @type {WeakMap<Turn, string>} */
  #reportedStates = new WeakMap();
  /** @type {Set<Turn>} */
  #changed = new Set();
  #earlierPage = "";
  #closing = new AbortController();
  #lostNotice = new Slot();
  #repaint = painter(transcript, () => this.#draw());

  /**
   * @param {string} id
   * @param {Observer} observer
   */
  constructor(id, observer) {
    this.id = id;
    this.#observer = observer;
    list.replaceChildren();
    problem.replaceChildren();
    byId("lost", HTMLElement).replaceChildren(this.#lostNotice.root);
    earlier.hidden = true;
    earlier.onclick = () => this.#load(() => false);
    for (const unconfirmed of unconfirmedIn(id)) this.#begin(unconfirmed.agent).recover(unconfirmed);
    poll(() => this.refresh(), this.#closing.signal);
  }

  /** The marked turn, or else the newest. */
  get current() {
    return this.#turnOf(this.marked) ?? this.turns.at(-1);
  }

  /**
   * Loads the newest turns, and as many earlier ones as it takes to reach a task.
   * @param {string} taskId
   * @returns {Promise<boolean>} False if the gateway has no such conversation or task.
   */
  async open(taskId) {
    this.marked = taskId;
    const isMissing = () => (taskId ? !this.#turnOf(taskId) : !this.turns.some((turn) => turn.task));
    if (isMissing() && !(await this.#load(isMissing))) return true;
    this.#draw();
    const wanted = this.#turnOf(taskId);
    if (wanted && wanted !== this.turns.at(-1)) this.#viewOf(wanted).root.scrollIntoView();
    else if (wanted) transcript.scrollTop = transcript.scrollHeight;
    return taskId ? wanted !== undefined : this.turns.length > 0;
  }

  /**
   * @param {() => boolean} needsMore
   * @returns {Promise<boolean>} Whether it worked.
   */
  async #load(needsMore) {
    if (this.loading) return false;
    this.loading = true;
    problem.replaceChildren();
    this.#observer.onDrawn();
    const fromEnd = transcript.scrollHeight - transcript.scrollTop;
    try {
      do await this.#loadPage();
      while (this.#earlierPage && needsMore());
      return true;
    } catch (thrown) {
      if (!this.#closing.signal.aborted) problem.replaceChildren(problemNotice(ApiError.from(thrown).summary, () => this.#load(needsMore)));
      return false;
    } finally {
      this.loading = false;
      this.#draw();
      if (!this.#closing.signal.aborted) transcript.scrollTop = transcript.scrollHeight - fromEnd;
    }
  }

  /** Catches up with what no stream tells of: other clients' turns, and turns that have ended or gone. */
  async refresh() {
    if (this.loading || this.turns.length === 0) return;
    const options = { signal: this.#closing.signal, routine: true };
    const stored = this.turns.filter((turn) => turn.task && !turn.lost);
    try {
      const page = await listTasks({ contextId: this.id, pageSize: turnsPerPage }, options);
      const listed = new Set(page.tasks.map(({ id }) => id));
      if (!page.nextPageToken) stored.filter((turn) => !listed.has(turn.task?.id ?? "")).forEach((turn) => turn.markLost());
      for (const task of page.tasks) {
        const before = this.#turnFor(task);
        if (before && !isNews(task, before)) continue;
        const whole = await getTask(task.id, options);
        this.#take({ ...whole, metadata: { ...task.metadata, ...whole.metadata } });
      }
    } catch {
      // The task list asks as often, and says what is wrong.
    }
  }

  /**
   * @param {string} agent
   * @param {Part[]} parts
   */
  send(agent, parts) {
    this.marked = "";
    this.#begin(agent).say(this.id, parts);
    this.#draw();
    transcript.scrollTop = transcript.scrollHeight;
  }

  /** @param {string} agent */
  #begin(agent) {
    const turn = new Turn(agent, undefined, (changed) => this.#note(changed));
    this.turns.push(turn);
    return turn;
  }

  /** @param {Turn} turn One that the gateway never took. */
  remove(turn) {
    forgetUnconfirmed(turn.unsent);
    this.turns = this.turns.filter((other) => other !== turn);
    this.#draw();
  }

  close() {
    this.#closing.abort();
    for (const turn of this.turns) this.#letGo(turn);
  }

  /** @param {Turn} turn A message that is on its way is left to arrive. */
  #letGo(turn) {
    if (!turn.sending) turn.disconnect();
  }

  async #loadPage() {
    const query = { contextId: this.id, includeArtifacts: "true", pageSize: turnsPerPage, pageToken: this.#earlierPage };
    const page = await listTasks(query, { signal: this.#closing.signal });
    this.#earlierPage = page.nextPageToken;
    for (const task of page.tasks) this.#take(task);
  }

  /** @param {Task} task One that was read apart from any stream. */
  #take(task) {
    const turn = this.#turnFor(task);
    if (!turn) this.#add(task);
    else if (isNews(task, turn)) turn.adopt(task);
  }

  /** @param {Task} task */
  #add(task) {
    const turn = new Turn("", task, (changed) => this.#note(changed));
    this.turns.unshift(turn);
    this.#reportedStates.set(turn, task.status.state);
    this.#note(turn);
  }

  /** @param {string} taskId */
  #turnOf(taskId) {
    return this.turns.find((turn) => turn.task?.id === taskId);
  }

  /** @param {Task} task It may be that of a message which was never acknowledged. */
  #turnFor(task) {
    return this.#turnOf(task.id) ?? this.turns.find((turn) => !turn.task && turn.unsent?.messageId === task.history?.[0]?.messageId);
  }

  /** @param {Turn} turn */
  #viewOf(turn) {
    const view = this.#views.get(turn) ?? new TurnView(turn, this.#observer);
    this.#views.set(turn, view);
    return view;
  }

  /** @param {Turn} turn */
  #note(turn) {
    this.#changed.add(turn);
    if (this.#closing.signal.aborted) this.#letGo(turn);
    else this.#repaint();
    if (turn.task && turn.task.status.state !== this.#reportedStates.get(turn)) {
      this.#reportedStates.set(turn, turn.task.status.state);
      announce(`${turn.agent}: ${stateOf(turn.task).label}`);
      this.#observer.onStatus(turn.task);
    }
  }

  #draw() {
    if (this.#closing.signal.aborted) return;
    this.turns.sort((a, b) => a.sentAt - b.sentAt || 0);
    this.#follow();
    const changed = [...this.#changed];
    this.#changed.clear();
    for (const turn of changed) this.#viewOf(turn).draw();
    for (const turn of this.turns) this.#viewOf(turn).mark(turn.task?.id === this.marked);
    arrange(list, this.turns.map((turn) => this.#viewOf(turn).root));
    earlier.hidden = !this.#earlierPage;
    this.#lostNotice.show(this.turns.some((turn) => turn.lost), () => [problemNotice(lostText)]);
    this.#observer.onDrawn();
  }

  /** A task that waits is followed too, because it can expire or be answered elsewhere. */
  #follow() {
    const running = this.turns.filter((turn) => turn.phase === "running");
    const parked = this.turns.filter((turn) => turn.phase === "parked").reverse();
    [...running, ...parked].forEach((turn, rank) => {
      if (rank < mostStreams) turn.follow();
      else this.#letGo(turn);
    });
  }
}
