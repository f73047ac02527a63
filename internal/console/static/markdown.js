// Markdown from a model or a peer, which is never trusted.

import { element } from "./dom.js";
import DOMPurify from "./third_party/dompurify.js";
import { Marked } from "./third_party/marked.js";

/** @import { Token } from "./third_party/marked.js" */

/** Longer text is shown as it is, because parsing it would freeze the page. */
const longestMarkdown = 500_000;
/** More text can still change the last block, and can join it to the one before. */
const openBlocks = 2;

const marked = new Marked({
  breaks: true,
  // With no tokenizer for it, HTML is ordinary text.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    // Loading an image would tell its host whatever the model put in the URL.
    image(image) {
      const text = `Image: ${image.text || image.href}`;
      return this.link({ ...image, type: "link", text, tokens: [{ type: "text", raw: text, text }] });
    },
  },
});

const layoutAttributes = ["align", "start"];

/** @param {Token[]} tokens */
function render(tokens) {
  const fragment = DOMPurify.sanitize(marked.parser(tokens), {
    ALLOWED_TAGS: "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
    ALLOWED_ATTR: ["href", "title", ...layoutAttributes],
    ADD_URI_SAFE_ATTR: layoutAttributes,
    ALLOWED_URI_REGEXP: /^(https?:\/\/|mailto:)/i,
    ALLOW_ARIA_ATTR: false,
    ALLOW_DATA_ATTR: false,
    RETURN_DOM_FRAGMENT: true,
  }) ?? new DocumentFragment();
  for (const link of fragment.querySelectorAll("a")) {
    link.target = "_blank";
    link.rel = "noopener noreferrer";
  }
  return fragment;
}

/** Shows text that grows. Blocks that can no longer change are parsed and drawn once. */
export class MarkdownView {
  root = element("div", { className: "markdown" });
  #text = "";
  /** The start of the text, whose blocks are drawn for good. */
  #settled = "";
  /** @type {ChildNode[]} */
  #openNodes = [];

  /**
   * @param {string} source
   * @param {boolean} growing
   */
  show(source, growing) {
    const text = source.replaceAll(/\r\n?/g, "\n");
    // One last pass over the whole lets a link find a definition that came after it.
    const restart = growing ? !text.startsWith(this.#settled) : this.#settled !== "";
    if (text === this.#text && !restart) return;
    this.#text = text;
    if (text.length > longestMarkdown) return this.#showPlain();
    if (restart) this.#clear();
    try {
      this.#draw(text.slice(this.#settled.length), growing);
    } catch {
      this.#showPlain(); // deep nesting overflows the parser's stack
    }
  }

  /**
   * @param {string} rest
   * @param {boolean} growing
   */
  #draw(rest, growing) {
    const tokens = marked.lexer(rest);
    const starts = tokens.flatMap((token, place) => (token.type === "space" ? [] : place));
    const closed = tokens.slice(0, growing ? (starts.at(-openBlocks) ?? 0) : 0);
    const closedText = closed.map((token) => token.raw).join("");
    for (const node of this.#openNodes) node.remove();
    // The lexer drops some source, such as a repeated definition, and then gives no place to cut at.
    if (closedText && rest.startsWith(closedText)) {
      this.root.append(render(tokens.splice(0, closed.length)));
      this.#settled += closedText;
    }
    const open = render(tokens);
    this.#openNodes = [...open.childNodes];
    this.root.append(open);
  }

  #showPlain() {
    this.#clear();
    this.#openNodes = [element("p", { className: "verbatim" }, this.#text)];
    this.root.append(...this.#openNodes);
  }

  #clear() {
    this.#settled = "";
    this.root.replaceChildren();
  }
}
