// A task's artifacts: its tool calls, then its answer, then anything else that the agent made.

import { arrange, element, Slot } from "./dom.js";
import { PartsView } from "./parts.js";
import { answerOf, stateOf } from "./task.js";

/** @import { Artifact, Task } from "./task.js" */
/** @typedef {{root: HTMLElement, show(artifact: Artifact, task: Task): void}} ArtifactView */

/** @param {{label: string, tone: string}} state */
export function badge({ label, tone }) {
  return element("span", { className: `badge ${tone}` }, label);
}

/**
 * @param {Artifact} call
 * @param {Task} task
 */
function outcomeOf(call, task) {
  const ending = call.parts.findLast((part) => typeof part.data?.isError === "boolean");
  if (ending) return ending.data.isError ? { label: "Error or denied", tone: "bad" } : { label: "Done", tone: "good" };
  return {
    running: { label: "Running", tone: "busy" },
    parked: { label: "Waiting", tone: "warn" },
    over: { label: "No result", tone: "idle" },
  }[stateOf(task).phase];
}

/** @returns {ArtifactView} */
function toolCallView() {
  const [summary, body] = [new Slot(), new Slot()];
  return {
    root: element("details", { className: "tool" }, element("summary", {}, summary.root), body.root),
    show(call, task) {
      const outcome = outcomeOf(call, task);
      const name = String(call.metadata?.name ?? call.name);
      const args = argumentsOf(call);
      body.show(args, () => [element("pre", {}, args)]);
      summary.show(`${outcome.label} ${name} ${args}`, () => [
        element("strong", {}, name),
        element("span", { className: "preview" }, args.slice(0, 200)),
        badge(outcome),
      ]);
    },
  };
}

/**
 * A call's arguments as the model wrote them. The parsed copy would round large numbers.
 * @param {Artifact} call
 */
export function argumentsOf(call) {
  const written = call.metadata?.arguments;
  return typeof written === "string" ? written : JSON.stringify(written ?? {});
}

/** @returns {ArtifactView} */
function outageView() {
  const root = element("div", { className: "notice warn" });
  return {
    root,
    show({ parts }) {
      const sources = parts.flatMap((part) => part.data?.unavailable ?? []);
      root.textContent = ["Some tools are unavailable.", ...sources.map((source) => source?.reason)].join(" ");
    },
  };
}

/** @returns {ArtifactView} */
function answerView() {
  const view = new PartsView();
  view.root.classList.add("answer");
  return { root: view.root, show: ({ parts }, task) => view.show(parts, stateOf(task).phase !== "over") };
}

/** @returns {ArtifactView} */
function otherView() {
  const [title, view] = [new Slot(), new PartsView()];
  return {
    root: element("section", { className: "artifact" }, title.root, view.root),
    show({ name, artifactId, parts }, task) {
      title.show(name || artifactId, () => [element("h3", {}, name || artifactId)]);
      view.show(parts, stateOf(task).phase !== "over");
    },
  };
}

export class ArtifactsView {
  root = element("div", { className: "artifacts" });
  #answer = answerView();
  /** @type {Map<string, ArtifactView>} */
  #views = new Map();

  /** @param {Task} task */
  show(task) {
    /** @type {HTMLElement[]} */
    const steps = [];
    /** @type {HTMLElement[]} */
    const products = [];
    /** @type {Record<string, Artifact | undefined>} */
    const copies = {};
    for (const artifact of task.artifacts ?? []) {
      const type = artifact.metadata?.type;
      if (["response", "final"].includes(artifact.artifactId)) copies[artifact.artifactId] = artifact;
      else if (type === "tool_call") steps.push(this.#draw(toolCallView, artifact, task));
      else if (type === "tools_unavailable") steps.push(this.#draw(outageView, artifact, task));
      else products.push(this.#draw(otherView, artifact, task));
    }
    const answer = answerOf(copies.response, copies.final);
    if (answer) {
      this.#answer.show(answer, task);
      steps.push(this.#answer.root);
    }
    arrange(this.root, [...steps, ...products]);
  }

  /**
   * @param {() => ArtifactView} create
   * @param {Artifact} artifact
   * @param {Task} task
   */
  #draw(create, artifact, task) {
    const key = `${create.name} ${artifact.artifactId}`;
    const view = this.#views.get(key) ?? create();
    this.#views.set(key, view);
    view.show(artifact, task);
    return view.root;
  }
}
