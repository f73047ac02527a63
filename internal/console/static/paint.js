// When to redraw, and where to leave the scroll position afterwards.

const frameMs = 16;
const restPerWork = 4;
const nearEndPx = 60;

/** @param {HTMLElement} scroller */
function isAtEnd({ scrollHeight, scrollTop, clientHeight }) {
  return scrollHeight - scrollTop - clientHeight < nearEndPx;
}

/**
 * Keeps a reader at the end when a panel, a long draft or a phone's keyboard takes room away.
 * @param {HTMLElement} scroller
 */
export function keepEndOnResize(scroller) {
  const measure = () => `${scroller.offsetWidth} ${scroller.offsetHeight}`;
  let size = measure();
  let atEnd = true;
  scroller.onscroll = () => {
    if (size === measure()) atEnd = isAtEnd(scroller);
  };
  new ResizeObserver(() => {
    size = measure();
    if (atEnd) scroller.scrollTop = scroller.scrollHeight;
  }).observe(scroller);
}

/**
 * Returns a function that asks for a redraw. Requests are merged, and a slow redraw earns a longer
 * rest, so the page stays responsive however fast tokens come. A reader at the end of the scroller
 * stays at its end.
 * @param {HTMLElement} scroller
 * @param {() => void} draw
 */
export function painter(scroller, draw) {
  let waiting = false;
  let restUntil = 0;
  const paint = () => {
    waiting = false;
    const began = performance.now();
    const atEnd = isAtEnd(scroller);
    draw();
    if (atEnd) scroller.scrollTop = scroller.scrollHeight;
    const ended = performance.now();
    restUntil = ended + Math.max(frameMs, restPerWork * (ended - began));
  };
  return () => {
    if (waiting) return;
    waiting = true;
    setTimeout(paint, restUntil - performance.now());
  };
}
