// One tool call: a line that opens to show its arguments.

import { badge, element, Slot } from "./dom.js";
import { argumentsLine, argumentsView } from "./fields.js";
import { stateOf } from "./task.js";

/** @import { ArtifactView } from "./artifacts.js" */
/** @import { Artifact, Task } from "./task.js" */

/**
 * A call's arguments as the model wrote them. The parsed copy would round large numbers.
 * @param {Artifact} call
 */
export function argumentsOf(call) {
  const written = call.metadata?.arguments;
  return typeof written === "string" ? written : JSON.stringify(written ?? {});
}

/**
 * @param {Artifact} call
 * @param {Task} task
 */
function outcomeOf(call, task) {
  const ending = call.parts.findLast((part) => typeof part.data?.isError === "boolean")?.data;
  if (ending?.denied) return { label: "Denied", tone: "idle" };
  if (ending) return ending.isError ? { label: "Failed", tone: "bad" } : { label: "Done", tone: "good" };
  return {
    running: { label: "Running", tone: "busy" },
    parked: { label: "Waiting", tone: "warn" },
    over: { label: "No result", tone: "idle" },
  }[stateOf(task).phase];
}

/** @returns {ArtifactView} */
export function toolCallView() {
  const [summary, body] = [new Slot(), new Slot()];
  return {
    root: element("details", { className: "tool" }, element("summary", {}, summary.root), body.root),
    show(call, task) {
      const outcome = outcomeOf(call, task);
      const name = String(call.metadata?.name ?? call.name);
      const args = argumentsOf(call);
      body.show(args, () => [argumentsView(args)]);
      summary.show(`${outcome.label} ${name} ${args}`, () => [
        element("strong", {}, name),
        element("span", { className: "preview" }, [call.metadata?.agent, argumentsLine(args).slice(0, 200)].filter(Boolean).join(" · ")),
        badge(outcome),
      ]);
    },
  };
}
