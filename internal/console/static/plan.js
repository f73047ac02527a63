// A team's plan: a graph of its tasks, and each worker's state and steps.

import { getTask } from "./api.js";
import { arrange, badge, element, problemNotice, shape, Slot } from "./dom.js";
import { usageText } from "./format.js";
import { ApiError } from "./http.js";
import { PartsView } from "./parts.js";
import { textOf } from "./task.js";

/** @typedef {{id: number, worker: string, description: string, depends_on: number[], state: string, task_id: string}} Job */
/** @typedef {{goal: string, iteration?: number, tasks: Job[]}} Plan */

const node = { width: 148, height: 46, gapX: 40, gapY: 12 };
const longestName = 16;
/** A graph shrinks this far to fit, and then scrolls sideways. */
const smallestScale = 0.8;

/** @type {Record<string, {label: string, tone: string}>} */
const jobStates = {
  pending: { label: "Pending", tone: "idle" },
  working: { label: "Working", tone: "busy" },
  completed: { label: "Completed", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  blocked: { label: "Blocked", tone: "warn" },
  canceled: { label: "Canceled", tone: "idle" },
};

/** @param {Job} job */
const stateOfJob = (job) => jobStates[job.state] ?? jobStates.pending;

/** @param {Job} job */
const nameOf = (job) => `${job.id + 1}. ${job.worker || "general"}`;

/**
 * A peer's artifact may be called "plan" and be anything.
 * @param {any} data
 * @returns {data is Plan}
 */
export function isPlan(data) {
  return Array.isArray(data?.tasks) && data.tasks.every((/** @type {any} */ job) => typeof job?.id === "number" && Array.isArray(job.depends_on));
}

/**
 * Puts each task one column to the right of the last that it waits for. A plan lists those first.
 * @param {Job[]} jobs
 */
function layOut(jobs) {
  /** @type {Map<number, {column: number, x: number, y: number}>} */
  const places = new Map();
  /** @type {number[]} */
  const heights = [];
  for (const job of jobs) {
    const column = Math.max(-1, ...job.depends_on.map((id) => places.get(id)?.column ?? -1)) + 1;
    const row = heights[column] ?? 0;
    heights[column] = row + 1;
    places.set(job.id, { column, x: 1 + column * (node.width + node.gapX), y: 1 + row * (node.height + node.gapY) });
  }
  return { places, width: heights.length * (node.width + node.gapX) - node.gapX + 2, height: Math.max(...heights) * (node.height + node.gapY) - node.gapY + 2 };
}

/** @param {Job[]} jobs */
function graph(jobs) {
  const { places, width, height } = layOut(jobs);
  const edges = jobs.flatMap((job) => job.depends_on.flatMap((id) => {
    const [from, to] = [places.get(id), places.get(job.id)];
    if (!from || !to) return [];
    const [startY, endY, bend] = [from.y + node.height / 2, to.y + node.height / 2, to.x - node.gapX / 2];
    return shape("path", { class: "edge", d: `M${from.x + node.width} ${startY}H${to.x - node.gapX}C${bend} ${startY} ${bend} ${endY} ${to.x} ${endY}m-6 -4l6 4l-6 4` });
  }));
  const nodes = jobs.map((job) => {
    const [place, { label, tone }, name] = [places.get(job.id), stateOfJob(job), nameOf(job)];
    return shape("g", { class: `node ${tone}`, transform: `translate(${place?.x} ${place?.y})` },
      shape("title", {}, String(job.description)),
      shape("rect", { width: node.width, height: node.height, rx: 8 }),
      shape("text", { x: 12, y: 19 }, name.length > longestName ? `${name.slice(0, longestName)}…` : name),
      shape("text", { x: 12, y: 36, class: "state" }, label));
  });
  const label = "The order of the plan's tasks, which are listed below";
  const drawing = shape("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, ...edges, ...nodes);
  drawing.style.minWidth = `${width * smallestScale}px`;
  return drawing;
}

/**
 * Reads what a worker answered, which only its own task has.
 * @param {string} taskId
 * @param {HTMLElement} target
 */
async function showResult(taskId, target) {
  target.replaceChildren(element("p", { className: "quiet" }, "Loading…"));
  try {
    const { artifacts, status, metadata } = await getTask(taskId);
    const view = new PartsView();
    view.show(artifacts?.find(({ artifactId }) => artifactId === "final")?.parts ?? [{ text: textOf(status.message?.parts, "\n") }], false);
    target.replaceChildren(view.root, element("p", { className: "quiet" }, usageText(metadata?.usage)));
  } catch (thrown) {
    target.replaceChildren(problemNotice(ApiError.from(thrown).summary, () => showResult(taskId, target)));
  }
}

function jobView() {
  const [head, result, steps] = [new Slot(), new Slot(), element("div", { className: "artifacts" })];
  return {
    root: element("li", { className: "job" }, head.root, steps, result.root),
    /**
     * @param {Job} job
     * @param {HTMLElement[]} calls
     */
    show(job, calls) {
      const after = job.depends_on.length > 0 ? `after ${job.depends_on.map((id) => id + 1).join(", ")}` : "";
      head.show(JSON.stringify(job), () => [
        element("p", { className: "facts" }, element("strong", {}, nameOf(job)), element("span", { className: "agent" }, after), badge(stateOfJob(job))),
        element("p", { className: "verbatim", dir: "auto" }, String(job.description)),
      ]);
      arrange(steps, calls);
      result.show(["completed", "failed"].includes(job.state) && job.task_id, () => {
        const body = element("div", { className: "result" });
        const details = element("details", {}, element("summary", {}, "Result"), body);
        details.addEventListener("toggle", () => showResult(job.task_id, body), { once: true });
        return [details];
      });
    },
  };
}

export class PlanView {
  #title = new Slot();
  #graph = new Slot();
  #list = element("ol", { className: "jobs" });
  /** @type {ReturnType<typeof jobView>[]} */
  #jobs = [];

  root = element("section", { className: "plan" }, this.#title.root, element("div", { className: "graph" }, this.#graph.root), this.#list);

  /**
   * @param {Plan} plan
   * @param {Map<string, HTMLElement[]>} calls The drawn tool calls of each worker's task.
   */
  show({ goal, iteration = 1, tasks }, calls) {
    this.#title.show(`${iteration} ${goal}`, () => [
      element("h3", {}, element("span", { className: "quiet" }, iteration > 1 ? `Plan ${iteration}: ` : "Plan: "), element("bdi", {}, String(goal))),
    ]);
    this.#graph.show(tasks.length > 1 && JSON.stringify(tasks), () => [graph(tasks)]);
    arrange(this.#list, tasks.map((job, place) => {
      const view = (this.#jobs[place] ??= jobView());
      view.show(job, calls.get(job.task_id) ?? []);
      return view.root;
    }));
  }
}
