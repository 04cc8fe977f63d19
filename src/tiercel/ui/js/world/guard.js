// The page can change between our check and the input event. The guard checks the event itself: one that
// would reach the wrong element is swallowed with the events that follow it, so the driver can safely try again.

import { isEnabled, isVisible, isWords, report, shapeOf } from "./dom.js";

const POINTER = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"];
const EVENTS = {
  click: POINTER,
  tap: [...POINTER, "touchstart", "touchend"],
  hover: ["pointermove"],
  keys: ["keydown", "keypress", "keyup", "beforeinput", "compositionstart"],
};

const LONGEST_CLICK_MS = 200; // a button that is held may be meant to change

let armed = null;
let firstInLine = false;
let listening = false;

/** Listeners added before any script of the page see every event. */
export function postGuard() {
  firstInLine = !document.documentElement;
  addEventListener("tiercel:roll-call", () => (listening = true));
  for (const type of Object.values(EVENTS).flat()) addEventListener(type, inspect, true);
}

/** `objection(event)` gives the reason why the event must not pass, or nothing. */
export function arm(kind, token, objection, element = null) {
  // The page's document.open() removes our listeners, and its own may then come first.
  listening = false;
  dispatchEvent(new Event("tiercel:roll-call"));
  if (!listening) postGuard();
  armed = { kind, token, objection, element, passed: false, miss: null, outlivedPress: false };
}

export const expectsKeys = () => armed?.kind === "keys";

/** Inserted text ends with its `input` event. Saying so once the page's listeners have run saves the driver a round trip. */
export function settleAfterInput() {
  const guard = armed;
  guard.onPass = () => {
    const settle = () => {
      if (armed !== guard) return;
      disarm(true);
      report({ kind: "settled", token: guard.token });
    };
    addEventListener("input", settle, { once: true });
  };
}

/** Pickers are drawn outside the page, beyond the reach of input, so `makeChange` does their part. */
export function armChange(token, element, objection, change) {
  armed = { kind: "change", token, element, objection, change };
}

export function makeChange() {
  const { token, element, objection, change } = armed;
  armed.miss = objection();
  if (armed.miss) return;
  armed.passed = true;
  report({ kind: "input", token });
  change();
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Why the input missed, or null. With `expected`, input that never came is a miss. */
export function disarm(expected) {
  const { miss, passed, lacksClick } = armed ?? { passed: true };
  armed = stray = null;
  if (!miss && lacksClick && firstInLine) return "its contents changed between the press and the release";
  return miss ?? (expected && !passed && firstInLine ? "the input did not reach the page" : null);
}

function inspect(event) {
  const guard = armed ?? strayGuard(event);
  if (!guard || !event.isTrusted || !EVENTS[guard.kind]?.includes(event.type)) return;
  if (!guard.passed && !guard.miss) {
    // A webview drops input until its first frame, which may come between the press and the release.
    const isHalf = guard.kind === "click" && firstInLine && !event.type.endsWith("down");
    guard.miss = isHalf ? "the press did not reach the page" : (guard.objection(event) ?? null);
    guard.passed = !guard.miss;
    if (guard.passed) {
      report({ kind: "input", token: guard.token });
      guard.onPass?.();
    }
  }
  if (!guard.miss && guard.element) followPress(guard, event);
  if (event.type === "click") guard.lacksClick = false;
  if (guard.miss) {
    if (event.type !== "touchstart") event.preventDefault(); // our listener for it is passive
    event.stopImmediatePropagation();
  }
}

let stray = null;

let takesAnyPress = !options.announcesPresses;

export function expectPresses() {
  takesAnyPress = true;
}

/**
 * Where no guard expects a guarded press, it was meant for another document. The driver marks those presses,
 * or if it cannot, it announces the others.
 */
function strayGuard(event) {
  if (globalThis.__tiercelWorld.expectPresses !== expectPresses) return null; // the window has a later document, and its guard
  if (event.type === "pointerdown") {
    stray = !takesAnyPress || (options.mark && event.twist === options.mark) ? { kind: "click", miss: "stray" } : null;
    if (stray) report({ kind: "stray" });
  }
  return stray;
}

/** Whether it is still drawn, but no longer at the event's place. */
function hasMovedAway(element, { clientX: x, clientY: y }) {
  const { left, right, top, bottom } = shapeOf(element).getBoundingClientRect();
  return isVisible(element) && (x < left - 1 || x > right + 1 || y < top - 1 || y > bottom + 1);
}

/** A press and a release on different elements make no click, as when a timer redraws or shifts the page between them. */
function followPress(guard, event) {
  const element = guard.element();
  if (event.type === "mousedown") {
    guard.pressed = element;
    const [target] = event.composedPath();
    const parts = [target, ...[...target.childNodes].filter(isWords)]; // WebKit presses a text node
    const afterListeners = () => {
      guard.outlivedPress = element?.isConnected && !hasMovedAway(element, event);
      if (event.button === 0 && parts.every((one) => one.isConnected)) Object.assign(guard, { parts, pressedAt: event.timeStamp });
    };
    addEventListener("mousedown", afterListeners, { once: true });
  } else if (event.type === "pointerup") {
    const redrawn = guard.outlivedPress && !guard.pressed.isConnected && !guard.objection(event);
    if (redrawn) guard.miss = "it was redrawn between the press and the release";
    const isQuick = event.timeStamp - guard.pressedAt < LONGEST_CLICK_MS;
    const isIntact = isQuick && guard.outlivedPress && event.composedPath().includes(guard.pressed) && isEnabled(guard.pressed);
    guard.lacksClick = isIntact && guard.parts.some((one) => !one.isConnected); // until one comes
    const isElsewhere = guard.outlivedPress && !event.composedPath().includes(guard.pressed);
    if (isElsewhere && hasMovedAway(guard.pressed, event)) guard.miss = "it moved between the press and the release";
    guard.element = null;
  }
}
