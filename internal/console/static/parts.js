// The parts of an artifact or a message: prose, data and files.

import { arrange, element, jsonBlock } from "./dom.js";
import { fieldsView } from "./fields.js";
import { fileSize } from "./format.js";
import { MarkdownView } from "./markdown.js";
import { addPart, isProse } from "./task.js";

/** @import { Part } from "./task.js" */

/** @param {any} data */
function dataView(data) {
  // A task's history has this in place of a file.
  if (typeof data?.file?.bytes === "number") {
    const { name, mediaType, bytes } = data.file;
    return element("p", { className: "file" }, element("bdi", {}, String(name || "File")), element("span", { className: "quiet" }, [mediaType, fileSize(bytes)].filter(Boolean).join(", ")));
  }
  return element("div", { className: "data" }, fieldsView(data), element("details", {}, element("summary", {}, "JSON"), jsonBlock(data)));
}

/**
 * Draws a part that is not prose. A file is a link, and is never loaded or opened in the page.
 * @param {Part} part
 */
export function attachment({ text, url, raw, data, filename, mediaType }) {
  if (text !== undefined) return element("pre", {}, text);
  if (url === undefined && raw === undefined) return dataView(data ?? null);
  const link = element("a", {}, filename || url || "File");
  if (url === undefined) {
    Object.assign(link, { href: `data:application/octet-stream;base64,${raw}`, download: filename || "file" });
  } else if (/^https?:\/\//i.test(url)) {
    Object.assign(link, { href: url, target: "_blank", rel: "noopener noreferrer" });
  }
  return element("p", { className: "file" }, link, element("span", { className: "quiet" }, mediaType ?? ""));
}

export class PartsView {
  root = element("div", { className: "parts" });
  /** @type {MarkdownView[]} By position, so that prose which has grown carries on in its view. */
  #prose = [];
  /** @type {WeakMap<Part, HTMLElement>} */
  #attachments = new WeakMap();

  /**
   * @param {Part[]} parts
   * @param {boolean} growing
   */
  show(parts, growing) {
    /** @type {Part[]} */
    const joined = [];
    for (const part of parts) addPart(joined, part);
    arrange(this.root, joined.map((part, place) => {
      if (isProse(part)) {
        const view = (this.#prose[place] ??= new MarkdownView());
        view.show(part.text ?? "", growing);
        return view.root;
      }
      const drawn = this.#attachments.get(part) ?? attachment(part);
      this.#attachments.set(part, drawn);
      return drawn;
    }));
  }
}
