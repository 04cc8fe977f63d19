// Waiting for the page to change, and for it to be stable.

import { isWithin, rootsUnder } from "./dom.js";

const POLL_MS = 25; // styles, values and layout change without a mutation
const SIGNALS = ["input", "change", "focusin", "transitionend", "animationend", "readystatechange"];
const MUTATIONS = { subtree: true, childList: true, attributes: true, characterData: true };

/** Unlike setTimeout, this works in a frame whose sandbox forbids scripts. Returns a function that cancels it. */
function later(callback, ms) {
  const signal = AbortSignal.timeout(Math.max(Math.ceil(ms), 0));
  signal.addEventListener("abort", callback);
  return () => signal.removeEventListener("abort", callback);
}

// The page shares its counters of timers and frames with us, so a gap in our own ids is a request of its own.
let ownTimers = 0;
let ownFrames = 0;
const onFrame = (callback) => (ownFrames++, requestAnimationFrame(callback));

function pageRequests() {
  const [timer, frame] = [setTimeout(() => {}), onFrame(() => {})];
  ownTimers++;
  clearTimeout(timer);
  cancelAnimationFrame(frame);
  return { timers: timer - ownTimers, frames: frame - ownFrames };
}

/** Resolves when something may have changed. The more the last check cost, the slower the poll. */
export function nextChange(longest, cost) {
  return new Promise((resolve) => {
    const observer = new MutationObserver(wake);
    const cancel = later(wake, Math.min(longest, Math.max(POLL_MS, cost * 4)));
    function wake() {
      observer.disconnect();
      cancel();
      for (const type of SIGNALS) removeEventListener(type, soon, true);
      resolve();
    }
    const soon = () => later(wake, 0); // after the page's own listeners
    for (const type of SIGNALS) addEventListener(type, soon, true);
    for (const root of rootsUnder(document)) observer.observe(root, MUTATIONS);
  });
}

/** Our own frame callback runs after those that the page has already asked for. */
export function nextFrame() {
  return new Promise((resolve) => {
    // No frames come to a hidden window, or to an iframe that is out of sight.
    const cancel = later(() => resolve(), document.hidden || window !== top ? 100 : 1000);
    onFrame(() => (cancel(), resolve()));
  });
}

/** Resolves after the tasks that the page has already queued. Unlike a timer, it is not slowed in a hidden window. */
export function queuedTasks() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.addEventListener("message", () => resolve(port1.close()));
    port1.start();
    port2.postMessage(null);
  });
}

/** Chromium holds back a new document's first frames until they have content, or for half a second. */
export async function firstPaint() {
  const painted = () => performance.getEntriesByName("first-contentful-paint").length > 0;
  if (painted()) return;
  await nextFrame();
  const end = performance.now() + 600;
  while (!painted() && performance.now() < end) await nextFrame();
  await nextFrame();
}

let calm = null; // the page's requests before the last frame in which nothing moved
let restyled = { at: -Infinity, elements: [] };
let scrolledAt = -Infinity;
const RECENT_MS = 50;

export function watchMotion() {
  const note = (records) => (restyled = { at: performance.now(), elements: records.map((one) => one.target) });
  new MutationObserver(note).observe(document, { subtree: true, attributeFilter: ["style"] });
  // A document that has been drawn, and has never asked for a timer or a frame, is calm from the start.
  if (location.href !== "about:blank") onFrame(() => (calm ??= { timers: 0, frames: 0 }));
  addEventListener("scroll", noteScroll, { capture: true, passive: true });
}

export function noteScroll() {
  scrolledAt = performance.now();
}

const WITHOUT_LAYOUT = /^(offset|computedOffset|easing|composite|transform|translate|rotate|scale|opacity|filter|fill|stroke.*|background.*|outline.*|.*(color|shadow))$/i;

/** Those that could move the element: its own, its ancestors', and any that changes the layout. */
function animations(element) {
  const roots = new Set([document]);
  for (let root = element.getRootNode(); root.host; root = root.host.getRootNode()) roots.add(root);
  const matters = ({ effect }) =>
    isWithin(element, effect.target) ||
    effect.getKeyframes().some((frame) => Object.keys(frame).some((name) => !WITHOUT_LAYOUT.test(name)));
  return [...roots].flatMap((root) => root.getAnimations()).filter((one) => one.playState === "running" && matters(one));
}

const isMoving = (element) =>
  performance.now() - Math.max(scrolledAt, restyled.at) < RECENT_MS || animations(element).length > 0;

/**
 * Whether the element keeps its place. `locate` finds it anew, since a page may redraw it meanwhile.
 *
 * It takes no frame if nothing could move it: no animation, scroll or inline style is at work, and the page
 * has asked for no timer or frame since it was last seen still. It takes one if the page then goes quiet,
 * and otherwise two, because the first frame of a motion often has no step yet.
 */
export async function holdsStill(first, locate) {
  const place = (element) => JSON.stringify(element?.getBoundingClientRect());
  let element = first;
  let requests = pageRequests();
  if (calm?.timers === requests.timers && calm.frames === requests.frames && !isMoving(element)) return true;
  calm = null;
  const start = place(element);
  for (let frames = 1; ; frames++) {
    const starting = animations(element).some((one) => one.pending);
    await nextFrame();
    element = locate();
    if (!element || place(element) !== start) return false;
    const before = requests;
    requests = pageRequests();
    if (before.frames === requests.frames && !isMoving(element)) {
      calm = before;
      return true;
    }
    const stepping = performance.now() - restyled.at < RECENT_MS && restyled.elements.some((one) => isWithin(element, one));
    if (frames >= (starting || stepping ? 4 : 2)) return true;
  }
}
