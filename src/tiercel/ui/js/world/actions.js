// Getting an element ready for real input. Each function returns `{ value }`, or `{ waiting }` with the reason.

import { Refusal, controlOf, describe, elementAt, focusedElement, isEditable, isEnabled, isVisible, isWithin, shapeOf, squeeze } from "./dom.js";
import { arm, armChange, settleAfterInput } from "./guard.js";
import { checkedOf } from "./probes.js";
import { resolve, resolveOne } from "./query.js";
import { inViewport } from "./sight.js";
import { holdsStill, nextFrame, noteScroll } from "./waiting.js";

export const NOTHING = { waiting: ["found no element"], absent: true };

const blocked = (element, reason) => ({ waiting: [`found 1 element: ${describe(element)}`, reason] });

function unready(element, { visible = true, enabled = false, editable = false }) {
  if (!element) return NOTHING;
  if (visible && !isVisible(element)) return blocked(element, "it is not visible");
  if (enabled && !isEnabled(element)) return blocked(element, "it is disabled");
  if (editable && !isEditable(element)) return blocked(element, "it is read-only");
  return null;
}

function pointOn(element, position) {
  if (position) {
    const box = shapeOf(element).getBoundingClientRect();
    return { x: box.x + element.clientLeft + position.x, y: box.y + element.clientTop + position.y };
  }
  const box = [...shapeOf(element).getClientRects()].map(inViewport).find((one) => one.width * one.height > 0.99);
  return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

function obstruction(element, point) {
  const hit = point && elementAt(point.x, point.y);
  if (!hit) return "it is outside the window";
  const target = element.closest("button, a, [role=button], [role=link]") ?? element;
  const viaLabel = hit.closest("label")?.control === element && !hit.closest("a, button");
  if (isWithin(hit, target) || viaLabel) return null;
  if (getComputedStyle(element).pointerEvents === "none") return "it has pointer-events: none";
  return isWithin(element, hit) ? `it is clipped or inert inside ${describe(hit)}` : `it is covered by ${describe(hit)}`;
}

// A sticky header or footer covers some of these, and seldom all.
const ALIGNMENTS = ["center", "end", "start"];

function scrollIntoView(element, block) {
  const place = () => JSON.stringify(shapeOf(element).getBoundingClientRect());
  const before = place();
  const boxed = shapeOf(element) === element ? element : (element.firstElementChild ?? element.parentElement);
  boxed.scrollIntoView({ block, inline: block, behavior: "instant" });
  if (place() !== before) noteScroll();
}

function scrollClear(element, position) {
  for (const block of ALIGNMENTS) {
    if (!obstruction(element, pointOn(element, position))) return;
    scrollIntoView(element, block);
  }
  if (obstruction(element, pointOn(element, position))) scrollIntoView(element, "center");
}

async function point({ steps, kind, token, position, force, checked, align }, isCurrent) {
  const needs = { enabled: kind === "click" && !force };
  let element = resolveOne(steps);
  if (element && checked !== undefined && checkedOf(element) === checked) return { value: null };
  if (unready(element, needs)) return unready(element, needs);
  if (align !== undefined) scrollIntoView(element, ALIGNMENTS[align % ALIGNMENTS.length]);
  scrollClear(element, position);
  const current = () => {
    if (element?.isConnected) return element;
    const found = resolve(steps);
    return (element = found.length === 1 ? found[0] : undefined);
  };
  let waited = false;
  const still = force || (await holdsStill(element, () => ((waited = true), current())));
  if (waited) element = resolveOne(steps);
  if (!isCurrent() || unready(element, needs)) return unready(element, needs) ?? NOTHING;
  if (!still) return { ...blocked(element, "it is moving"), again: true };
  const at = pointOn(element, position);
  const problem = force && at ? null : obstruction(element, at);
  if (problem) return blocked(element, problem);
  const objection = ({ clientX: x, clientY: y }) => {
    if (force) return null;
    if (!current()) return "it was removed";
    return needs.enabled && !isEnabled(element) ? "it is disabled" : obstruction(element, { x, y });
  };
  // Input over an iframe goes to the iframe's own document, where no guard of ours can know it.
  const guarded = Boolean(kind) && !elementAt(at.x, at.y)?.matches("iframe, frame, embed, object");
  if (guarded) arm(kind, token, objection, kind === "click" ? current : null);
  return { value: { ...at, guarded, element: describe(element) } };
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
async function throughFrame({ steps, x, y, kind, token, force }) {
  const frame = resolveOne(steps);
  if (unready(frame, {})) return unready(frame, {});
  const still = force || (await holdsStill(frame, () => frame));
  const at = outOfFrame(frame, { x, y, width: 0, height: 0 });
  const problem = force ? null : still ? obstruction(frame, at) : "it is moving";
  if (problem) return { value: { problem: `its frame ${describe(frame)}: ${problem}` } };
  if (kind && kind !== "hover" && !force) arm(kind, token, () => "the input landed outside its frame");
  return { value: at };
}

function takeFocus(element, token) {
  element.focus();
  const hasFocus = () => {
    const focused = focusedElement();
    return element.isConnected && (isWithin(focused, element) || (focused?.isContentEditable && isWithin(element, focused)));
  };
  if (!hasFocus()) return blocked(element, "it does not take the focus");
  if (token) arm("keys", token, () => (hasFocus() ? null : "it lost the focus"));
  return { value: { element: describe(element), secret: element.type === "password" } };
}

function focus({ steps, token }) {
  const found = resolveOne(steps);
  const element = found && controlOf(found);
  const problem = unready(element, { visible: false, enabled: true });
  if (problem) return problem;
  if (element === document.body || element === document.documentElement) return { value: {} };
  const hadFocus = element === focusedElement();
  const result = takeFocus(element, token);
  const atStart = element.selectionStart === 0 && element.selectionEnd === 0;
  if (!hadFocus && atStart) element.setSelectionRange(element.value.length, element.value.length);
  return result;
}

function blur({ steps }) {
  const element = resolveOne(steps);
  element?.blur();
  return element ? { value: null } : NOTHING;
}

const TYPED = /^(text|email|number|password|search|tel|url)$/;
const PICKED = /^(color|date|datetime-local|month|range|time|week)$/;

function fill({ steps, token, text }) {
  const found = resolveOne(steps);
  const element = found && controlOf(found);
  const type = element?.localName === "input" ? element.type : "text";
  if (element?.localName === "select" || !(TYPED.test(type) || PICKED.test(type))) {
    throw new Refusal(`${describe(element)} takes no text. Use check(), select_option() or set_input_files()`);
  }
  const problem = unready(element, { enabled: true, editable: true });
  if (problem) return problem;
  if (type === "number" && Number.isNaN(Number(text))) throw new Refusal(`${describe(element)} takes only numbers`);
  if (PICKED.test(type)) {
    const trial = element.cloneNode();
    trial.value = text.trim();
    if (trial.value !== (type === "color" ? text.toLowerCase() : text).trim()) {
      throw new Refusal(`${describe(element)} does not take the value ${JSON.stringify(text)}`);
    }
    armChange(token, element, () => {
      element.focus();
      element.value = trial.value;
    });
    return { value: { element: describe(element), inPage: true } };
  }
  const result = takeFocus(element, token);
  if (result.waiting) return result;
  if (element.matches("input, textarea")) element.select();
  else getSelection().selectAllChildren(element);
  if (text) settleAfterInput();
  return result;
}

function select({ steps, token, wanted }) {
  const found = resolveOne(steps);
  const element = found && controlOf(found);
  if (element && element.localName !== "select") throw new Refusal(`${describe(element)} is not a select`);
  const problem = unready(element, { enabled: true });
  if (problem) return problem;
  if (wanted.length > 1 && !element.multiple) throw new Refusal(`${describe(element)} takes only one option`);
  const options = [...element.options];
  const chosen = wanted.map(
    ({ value, label, index }) =>
      options.find((one) => one.value === value || one.index === index) ??
      options.find((one) => label !== undefined && squeeze(one.label) === squeeze(label)),
  );
  if (chosen.includes(undefined)) {
    const labels = options.slice(0, 20).map((one) => JSON.stringify(one.label));
    return blocked(element, `it has no such option, only ${labels.join(", ") || "none"}`);
  }
  if (chosen.some((one) => one.matches(":disabled"))) return blocked(element, "the option is disabled");
  armChange(token, element, () => {
    element.selectedIndex = -1;
    for (const option of chosen) option.selected = true;
  }, chosen);
  return { value: { element: describe(element), inPage: true, chosen: chosen.map((option) => option.value) } };
}

async function reveal({ steps }) {
  const element = resolveOne(steps);
  if (unready(element, {})) return unready(element, {});
  scrollIntoView(element, "nearest");
  await nextFrame();
  return { value: null };
}

export const ACTIONS = { blur, fill, focus, measure, point, reveal, select, throughFrame };
