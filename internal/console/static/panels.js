// The two side panels. On a narrow screen, an open one takes the conversation's place.

import { byId } from "./dom.js";

// The same width as in panels.css.
const narrow = matchMedia("(max-width: 960px)");

const panels = ["tasks", "inspector"].map((name) => ({
  panel: byId(name, HTMLElement),
  toggle: byId(`toggle-${name}`, HTMLButtonElement),
}));

/**
 * @param {(typeof panels)[number]} which
 * @param {boolean} open
 */
function setOpen({ panel, toggle }, open) {
  panel.hidden = !open;
  toggle.ariaExpanded = String(open);
}

export function revealConversation() {
  if (narrow.matches) for (const each of panels) setOpen(each, false);
}

for (const each of panels) {
  each.toggle.onclick = () => {
    const open = Boolean(each.panel.hidden);
    revealConversation();
    setOpen(each, open);
  };
  each.panel.onkeydown = ({ key }) => {
    if (key !== "Escape") return;
    setOpen(each, false);
    each.toggle.focus();
  };
}

byId("task-list", HTMLElement).onclick = revealConversation;
narrow.onchange = () => {
  revealConversation();
  setOpen(panels[0], !narrow.matches);
};
setOpen(panels[0], !narrow.matches);
