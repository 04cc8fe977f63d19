// Getting an element ready for real input. Each function returns `{ value }`, or `{ waiting }` with the reason.
// A `loose` request follows Playwright where it checks less than we do.

import { isInert } from "./aria.js";
import {
  Refusal, closestDrawn, controlOf, describe, focusedElement, isEditable, isEnabled, isVisible, isWithin, selectAll, shapeOf, squeeze,
} from "./dom.js";
import { arm, armChange, disarm, settleAfterInput } from "./guard.js";
import { ALIGNMENTS, hitAt, noteCover, obstruction, onScreen, pointOn, scrollClear, scrollIfNeeded, scrollIntoView, scrollToPoint } from "./pointing.js";
import { checkedOf } from "./probes.js";
import { resolve, resolveOne } from "./query.js";
import { holdsStill, nextFrame, queuedTasks } from "./waiting.js";

export const NOTHING = { waiting: ["found no element"], absent: true };

const blocked = (element, reason) => ({ waiting: [`found 1 element: ${describe(element)}`, reason] });

/** Of several modal dialogs, only the top one can have the focus. */
function isBehindModal(element) {
  const modals = selectAll(document, "dialog[open]").filter((one) => one.matches(":modal"));
  if (!modals.length) return false;
  const top = closestDrawn(focusedElement(), "dialog:modal");
  return !(top ? [top] : modals).some((one) => isWithin(element, one));
}

function unready(element, { visible = true, enabled = false, editable = false, reachable = false }) {
  if (!element) return NOTHING;
  if (visible && !isVisible(element)) return blocked(element, "it is not visible");
  if (enabled && !isEnabled(element)) return blocked(element, "it is disabled");
  if (editable && !isEditable(element)) return blocked(element, "it is read-only");
  if (reachable && (isInert(element) || isBehindModal(element))) return blocked(element, "it is inert, or behind a modal dialog");
  return null;
}

const CHANGED = "it no longer matched the locator when the input arrived";

/** For the guard, which must not throw. The next attempt reports the refusal. */
function foundNow(steps) {
  try {
    return resolve(steps);
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}

let changed = null; // the last element that stopped matching as input arrived

/**
 * Gives a check that the locator still finds the element, since a list may reuse a node for another row.
 *
 * After such a miss the driver takes the pointer or the focus back, and says that it has `backedOff`. If the same node
 * then matches again, it only reacts to them, as "Following" turns into "Unfollow". A hint may also go for good.
 */
function stillFound({ steps, backedOff }, element) {
  const hints = () => ["placeholder", "title"].filter((name) => element.getAttribute(name)).length;
  const [before, reacts] = [hints(), backedOff && element === changed];
  return () => {
    if (reacts || foundNow(steps).includes(element) || hints() < before) return true;
    changed = element;
    return false;
  };
}

async function point(request, isCurrent) {
  const { steps, kind, token, position, force, checked, align, scroll, trial, dragging, loose } = request;
  const needs = { visible: !(loose && force), enabled: (kind === "click" || kind === "tap") && !force };
  if (kind === "tap" && !navigator.maxTouchPoints) throw new Refusal("the page has no touchscreen. Set has_touch to true");
  let element = resolveOne(steps);
  if (element && checked !== undefined && checkedOf(element) === checked) return { value: null };
  if (unready(element, needs)) return unready(element, needs);
  if (scroll !== "none") {
    if (align !== undefined) scrollIntoView(element, ALIGNMENTS[align % ALIGNMENTS.length]);
    scrollClear(element, position, { force: loose && force, dragging });
  }
  const current = () => {
    if (element?.isConnected) return element;
    const found = foundNow(steps);
    return (element = found.length === 1 ? found[0] : undefined);
  };
  let waited = false;
  const still = force || (await holdsStill(element, () => ((waited = true), current())));
  if (waited) element = resolveOne(steps);
  if (!isCurrent() || unready(element, needs)) return unready(element, needs) ?? NOTHING;
  if (!still) return { ...blocked(element, "it is moving"), again: true };
  const at = pointOn(element, position);
  const problem = obstruction(element, at, { force, dragging });
  if (problem && loose && force) throw new Refusal(element.getClientRects().length ? problem : "it is not visible");
  if (problem) return blocked(element, problem);
  const [aimedAt, isFound] = [element, stillFound(request, element)];
  const objection = ({ clientX: x, clientY: y }) => {
    if (force) return null;
    if (!current()) return "it was removed";
    if (kind !== "hover" && element === aimedAt && !isFound()) return CHANGED;
    return needs.enabled && !isEnabled(element) ? "it is disabled" : obstruction(element, { x, y });
  };
  // No guard can know of input that goes to an iframe's own document, nor of moves that the browser turns into a drag.
  const guarded = Boolean(kind) && !trial && !(dragging && kind === "hover") && !hitAt(at).matches("iframe, frame, embed, object");
  if (guarded) arm(kind, token, objection, kind === "click" ? current : null);
  return { value: { ...onScreen(at), guarded, element: describe(element) } };
}

function usable({ steps, needs }) {
  const found = resolveOne(steps);
  return unready(found && controlOf(found), { visible: false, ...needs }) ?? { value: null };
}

function beforeDrag({ steps }) {
  noteCover(resolve(steps)[0]);
  return { value: null };
}

function outOfFrame(frame, { x, y, width, height }) {
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  const [across, down] = [box.width / frame.offsetWidth, box.height / frame.offsetHeight];
  return {
    x: box.x + (frame.clientLeft + parseFloat(style.paddingLeft) + x) * across,
    y: box.y + (frame.clientTop + parseFloat(style.paddingTop) + y) * down,
    width: width * across,
    height: height * down,
  };
}

/** The element's box, or if it is an iframe, where the box `inner` of its document lies. */
function measure({ steps, inner }) {
  const element = resolveOne(steps);
  if (!element) return NOTHING;
  if (!isVisible(element)) return { value: null };
  const { x, y, width, height } = shapeOf(element).getBoundingClientRect();
  return { value: inner ? outOfFrame(element, inner) : { x, y, width, height } };
}

/** Where a point of an iframe's document lies in this one. Input that lands out here has missed. */
async function throughFrame({ steps, x, y, kind, token, force, dragging, scroll }) {
  const frame = resolveOne(steps);
  if (unready(frame, {})) return unready(frame, {});
  const locate = () => outOfFrame(frame, { x, y, width: 0, height: 0 });
  // In WebKit, a frame of another origin cannot scroll its parent.
  for (const block of scroll === "none" ? [] : ALIGNMENTS) {
    if (!obstruction(frame, locate(), { force, dragging })) break;
    scrollIntoView(frame, block);
    scrollToPoint(frame, locate);
  }
  const still = force || (await holdsStill(frame, () => frame));
  const at = locate();
  const problem = force ? null : still ? obstruction(frame, at, { dragging }) : "it is moving";
  if (problem) return { value: { problem: `its frame ${describe(frame)}: ${problem}` } };
  if (kind && kind !== "hover" && !force) arm(kind, token, () => "the input landed outside its frame");
  return { value: onScreen(at) };
}

/** In an editor, only the outermost editable element takes the focus. */
function focusTarget(element) {
  let target = element;
  while (target.isContentEditable && !target.matches("input, textarea, select, button") && target.parentElement?.isContentEditable) {
    target = target.parentElement;
  }
  return target;
}

/** The locator's element, once the focus is back off one that changed when it got it. */
function findField({ steps, backedOff }) {
  if (backedOff && changed && !foundNow(steps).includes(changed)) focusTarget(controlOf(changed)).blur();
  return resolveOne(steps);
}

function takeFocus(request, found) {
  const [element, isFound] = [controlOf(found), stillFound(request, found)];
  focusTarget(element).focus();
  const hasFocus = () => {
    const focused = focusedElement();
    return element.isConnected && (isWithin(focused, element) || (focused?.isContentEditable && isWithin(element, focused)));
  };
  if (!hasFocus()) return blocked(element, "it does not take the focus");
  if (request.token) arm("keys", request.token, () => (!hasFocus() ? "it lost the focus" : isFound() ? null : CHANGED));
  return { value: { element: describe(element), secret: focusedElement().type === "password" } };
}

/** Focusing leaves the caret in front of the text, unless the page puts it somewhere else. */
function moveCaretToEnd(element, hadFocus) {
  const selection = element.getRootNode().getSelection?.() ?? getSelection();
  if (element.matches("input, textarea")) {
    if (hadFocus) return;
    if (element.selectionEnd === 0) element.setSelectionRange(element.value.length, element.value.length);
    // These two have a caret, but do not tell where it is.
    else if (/^(email|number)$/.test(element.type) && selection.type !== "Range" && !options.placesCaretFirst) selection.modify("move", "forward", "documentboundary");
  } else if (element.isContentEditable) {
    const inFront = document.createRange();
    inFront.selectNodeContents(element);
    const isInside = element.contains(selection.focusNode);
    if (isInside) inFront.setEnd(selection.focusNode, selection.focusOffset);
    if (isInside && (hadFocus || !selection.isCollapsed || squeeze(String(inFront)))) return;
    selection.selectAllChildren(element);
    selection.collapseToEnd();
  }
}

/** WebKit selects a whole field as it gets the focus, unless that has a caret. Afterwards it could be the page's doing. */
function placeCaret(input) {
  const { value, selectionStart: start, selectionEnd: end } = input;
  if (/^(email|number)$/.test(input.type)) for (const text of ["", value]) input.value = text; // the only way, in Firefox too
  else if (end !== null) input.setSelectionRange(end ? start : value.length, end || value.length);
}

function focus(request) {
  const { token, loose } = request;
  const found = findField(request);
  const element = found && controlOf(found);
  const problem = unready(element, { visible: false, enabled: !loose });
  if (problem) return problem;
  if (element === document.body || element === document.documentElement) return { value: {} };
  const hadFocus = focusTarget(element) === focusedElement();
  if (options.placesCaretFirst && !loose && !hadFocus && element.localName === "input" && element.value) placeCaret(element);
  const result = takeFocus(request, found);
  if (!loose && !result.waiting) moveCaretToEnd(element, hadFocus);
  if (loose && token && !hadFocus && element.localName === "input" && element.selectionStart !== null) element.setSelectionRange(0, 0);
  // The keys then go to whatever has the focus.
  return loose && result.waiting && element.isConnected ? { value: { secret: focusedElement()?.type === "password" } } : result;
}

function selectContents(element) {
  if (element.matches("input, textarea")) element.select();
  else getSelection().selectAllChildren(element);
}

function selectText({ steps, force }) {
  const found = resolveOne(steps);
  const element = found && controlOf(found);
  const problem = unready(element, { visible: !force });
  if (problem) return problem;
  focusTarget(element).focus();
  selectContents(element);
  return { value: null };
}

function blur({ steps }) {
  const element = resolveOne(steps);
  element?.blur();
  return element ? { value: null } : NOTHING;
}

function whyChanged(request, found, parts) {
  const isFound = stillFound(request, found);
  return () => (!parts.every((one) => one.isConnected) ? "it was removed" : isFound() ? null : CHANGED);
}

const TYPED = /^(text|email|number|password|search|tel|url)$/;
const PICKED = /^(color|date|datetime-local|month|range|time|week)$/;

function fill(request) {
  const { token, text, force, loose } = request;
  const found = findField(request);
  const element = found && controlOf(found);
  const type = element?.localName === "input" ? element.type : "text";
  if (element?.localName === "select" || !(TYPED.test(type) || PICKED.test(type))) {
    throw new Refusal(`${describe(element)} takes no text. Use check(), select_option() or set_input_files()`);
  }
  const problem = unready(element, { visible: !force, enabled: !force, editable: !force, reachable: !force && !loose && PICKED.test(type) });
  if (problem) return problem;
  if (type === "number" && Number.isNaN(Number(text))) throw new Refusal(`${describe(element)} takes only numbers`);
  if (PICKED.test(type)) {
    const trial = element.cloneNode();
    trial.value = text.trim();
    if (trial.value !== (type === "color" ? text.toLowerCase() : text).trim()) {
      throw new Refusal(`${describe(element)} does not take the value ${JSON.stringify(text)}`);
    }
    armChange(token, element, whyChanged(request, found, [element]), () => (element.value = trial.value));
    element.focus(); // the page may react to this too, so it comes before the check
    return { value: { element: describe(element), inPage: true } };
  }
  const result = takeFocus(request, found);
  if (result.waiting) return force && loose ? { value: { needless: true, secret: type === "password" } } : result;
  selectContents(element);
  // In an empty paragraph, the Delete key would pull the next one in.
  if (!text && focusTarget(element) !== element && !element.textContent) return (disarm(false), { value: { needless: true } });
  if (text) settleAfterInput();
  return result;
}

function select({ steps, token, wanted, force, loose }) {
  const found = resolveOne(steps);
  const element = found && controlOf(found);
  if (element && element.localName !== "select") throw new Refusal(`${describe(element)} is not a select`);
  const problem = unready(element, { visible: !force, enabled: !force, reachable: !force && !loose });
  if (problem) return problem;
  if (wanted.length > 1 && !element.multiple && !loose) throw new Refusal(`${describe(element)} takes only one option`);
  const options = [...element.options];
  let chosen = wanted.map(
    ({ value, label, index }) =>
      options.find((one) => one.value === value || one.index === index) ??
      options.find((one) => label !== undefined && squeeze(one.label) === squeeze(label)),
  );
  const inOrder = options.filter((one) => chosen.includes(one));
  if (loose && inOrder.length && !(element.multiple && chosen.includes(undefined))) chosen = element.multiple ? inOrder : [inOrder[0]];
  if (chosen.includes(undefined)) {
    const labels = options.slice(0, 20).map((one) => JSON.stringify(one.label));
    return blocked(element, `it has no such option, only ${labels.join(", ") || "none"}`);
  }
  if (chosen.some((one) => one.matches(":disabled"))) return blocked(element, "the option is disabled");
  armChange(token, element, whyChanged({ steps }, found, [element, ...chosen]), () => {
    element.selectedIndex = -1;
    for (const option of chosen) option.selected = true;
  });
  return { value: { element: describe(element), inPage: true, chosen: chosen.map((option) => option.value) } };
}

async function reveal({ steps, loose }) {
  const element = resolveOne(steps);
  const problem = unready(element, { visible: !(loose && element?.getClientRects().length) });
  if (problem) return problem;
  const place = () => JSON.stringify(shapeOf(element).getBoundingClientRect());
  const before = place();
  scrollIfNeeded(element);
  if (place() !== before || window !== top) await nextFrame(); // scroll listeners run with it
  return { value: null };
}

/**
 * Input can overtake queued tasks. An editor learns of the selection that we gave it in one, and in a browser that
 * we did not launch, those of earlier steps may still be waiting.
 */
const inTurn = (action) => async (request, isCurrent) => {
  const isAttached = !options.mark;
  if (isAttached) await queuedTasks();
  const result = isCurrent() ? await action(request, isCurrent) : NOTHING;
  if (isAttached || (action !== point && focusedElement()?.isContentEditable)) await queuedTasks();
  return result;
};

export const ACTIONS = {
  beforeDrag, blur, measure, reveal, select, selectText, throughFrame, usable,
  fill: inTurn(fill), focus: inTurn(focus), point: inTurn(point),
};
