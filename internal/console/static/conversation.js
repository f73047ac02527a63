// The turns that share one context id, and which of them are followed.

import { ApiError, listTasks } from "./api.js";
import { announce, arrange, byId, problemNotice } from "./dom.js";
import { keepEndOnResize, painter } from "./paint.js";
import { stateOf } from "./task.js";
import { Turn } from "./turn.js";
import { TurnView } from "./turn-view.js";

/** @import { Task } from "./task.js" */
/**
 * @typedef {object} Observer
 * @property {() => void} onDrawn
 * @property {() => void} onAnswered
 * @property {(task: Task) => void} onStatus
 */

const turnsPerPage = "20";
/** A browser opens six HTTP/1.1 connections to a host, and a cancel must find one free. */
const mostStreams = 3;

const transcript = byId("transcript", HTMLElement);
const list = byId("turns", HTMLElement);
const earlier = byId("earlier-turns", HTMLButtonElement);
const problem = byId("problem", HTMLElement);

keepEndOnResize(transcript);

export class Conversation {
  /** @type {Turn[]} Oldest first. */
  turns = [];
  loading = false;

  #observer;
  /** @type {WeakMap<Turn, TurnView>} */
  #views = new WeakMap();
  /** @type {WeakMap<Turn, string>} */
  #reportedStates = new WeakMap();
  /** @type {Set<Turn>} */
  #changed = new Set();
  #earlierPage = "";
  #closing = new AbortController();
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
    earlier.hidden = true;
    earlier.onclick = () => this.load();
  }

  /** The turn that Stop would cancel. */
  get running() {
    return this.turns.findLast((turn) => turn.phase === "running");
  }

  /**
   * Adds a page of earlier turns, or as many pages as it takes to reach a task.
   * @param {string} [taskId]
   */
  async load(taskId) {
    if (this.loading) return;
    this.loading = true;
    problem.replaceChildren();
    const fromEnd = transcript.scrollHeight - transcript.scrollTop;
    try {
      do await this.#loadPage();
      while (taskId && this.#earlierPage && !this.#turnOf(taskId));
    } catch (thrown) {
      if (this.#closing.signal.aborted) return;
      problem.replaceChildren(problemNotice(ApiError.from(thrown).summary, () => this.load(taskId)));
    }
    this.loading = false;
    this.#draw();
    transcript.scrollTop = transcript.scrollHeight - fromEnd;
    const wanted = this.#turnOf(taskId);
    if (wanted && wanted !== this.turns.at(-1)) this.#viewOf(wanted).root.scrollIntoView();
  }

  /**
   * @param {string} agent
   * @param {string} text
   */
  send(agent, text) {
    const turn = new Turn(agent, undefined, (changed) => this.#note(changed));
    this.turns.push(turn);
    turn.say(this.id, [{ text }]);
    this.#draw();
    transcript.scrollTop = transcript.scrollHeight;
  }

  close() {
    this.#closing.abort();
    for (const turn of this.turns) turn.disconnect();
  }

  async #loadPage() {
    const query = { contextId: this.id, includeArtifacts: "true", pageSize: turnsPerPage, pageToken: this.#earlierPage };
    const page = await listTasks(query, this.#closing.signal);
    this.#earlierPage = page.nextPageToken;
    for (const task of page.tasks.filter(({ id }) => !this.#turnOf(id))) {
      const turn = new Turn("", task, (changed) => this.#note(changed));
      this.turns.unshift(turn);
      this.#reportedStates.set(turn, task.status.state);
      this.#changed.add(turn);
    }
  }

  /** @param {string | undefined} taskId */
  #turnOf(taskId) {
    return taskId ? this.turns.find((turn) => turn.task?.id === taskId) : undefined;
  }

  /** @param {Turn} turn */
  #viewOf(turn) {
    const view = this.#views.get(turn) ?? new TurnView(turn, this.#observer.onAnswered);
    this.#views.set(turn, view);
    return view;
  }

  /** @param {Turn} turn */
  #note(turn) {
    this.#changed.add(turn);
    this.#repaint();
    if (turn.task && turn.task.status.state !== this.#reportedStates.get(turn)) {
      this.#reportedStates.set(turn, turn.task.status.state);
      announce(`${turn.agent}: ${stateOf(turn.task).label}`);
      this.#observer.onStatus(turn.task);
    }
  }

  #draw() {
    if (this.#closing.signal.aborted) return;
    this.#follow();
    const changed = [...this.#changed];
    this.#changed.clear();
    for (const turn of changed) this.#viewOf(turn).draw();
    arrange(list, this.turns.map((turn) => this.#viewOf(turn).root));
    earlier.hidden = !this.#earlierPage;
    this.#observer.onDrawn();
  }

  /** A task that waits is followed too, because it can expire or be answered elsewhere. */
  #follow() {
    const running = this.turns.filter((turn) => turn.phase === "running");
    const parked = this.turns.filter((turn) => turn.phase === "parked").reverse();
    [...running, ...parked].forEach((turn, rank) => {
      if (rank < mostStreams) turn.follow();
      else if (!turn.sending) turn.disconnect();
    });
  }
}
