// The document as a user sees it: one tree, whatever shadow roots it is made of.

/** A failure that waiting will not fix. */
export class Refusal extends Error {}

export const closedRoots = (globalThis.__tiercelRoots ??= new WeakMap()); // shared with bundles loaded later

export const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

export const parentOf = (node) => node.parentElement ?? node.parentNode?.host ?? null;

/** The element inside which this one is drawn: its slot, if it has one. */
export function drawnIn(element) {
  const slots = closedRoots.get(element.parentElement)?.querySelectorAll("slot") ?? [];
  const slot = element.assignedSlot ?? [...slots].find((one) => one.assignedNodes().includes(element));
  return slot ?? parentOf(element);
}

export function* lineage(element) {
  for (let one = element; one; one = drawnIn(one)) yield one;
}

export function isWithin(element, container) {
  for (const one of lineage(element)) if (one === container) return true;
  return false;
}

/** `scope`, and then every shadow root below it. */
export function rootsUnder(scope, roots = []) {
  roots.push(scope);
  const own = scope.nodeType === Node.ELEMENT_NODE && shadowOf(scope);
  if (own) rootsUnder(own, roots);
  const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT);
  for (let element = walker.nextNode(); element; element = walker.nextNode()) {
    const root = shadowOf(element);
    if (root) rootsUnder(root, roots);
  }
  return roots;
}

export const selectAll = (scope, selector) =>
  rootsUnder(scope).flatMap((root) => [...root.querySelectorAll(selector)]);

export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (;;) {
    const root = element && shadowOf(element);
    const inner = root?.elementFromPoint(x, y);
    if (!inner || inner.getRootNode() !== root) return element;
    element = inner;
  }
}

export function focusedElement() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element;
}

export const squeeze = (text) =>
  text
    .replace(/[\u200b\u00ad]/g, "")
    .replace(/\s+/g, " ")
    .trim();

const WORDLESS = new Set(["script", "style", "noscript", "head"]);

/** Like textContent, with shadow trees and the captions of input buttons, and without scripts. */
export function textOf(node, cache = new Map()) {
  let text = cache.get(node);
  if (text !== undefined) return text;
  text = "";
  const tag = node.localName;
  if (tag === "input") {
    if (node.type === "submit" || node.type === "button" || node.type === "reset") text = node.value;
  } else if (!WORDLESS.has(tag)) {
    for (let child = node.firstChild; child; child = child.nextSibling) {
      const type = child.nodeType;
      if (type === Node.TEXT_NODE) text += child.data;
      else if (type === Node.ELEMENT_NODE) text += textOf(child, cache);
    }
    const root = shadowOf(node);
    if (root) text += textOf(root, cache);
  }
  cache.set(node, text);
  return text;
}

/** What draws the element. With `display: contents` that is its contents. */
export function shapeOf(element) {
  if (getComputedStyle(element).display !== "contents") return element;
  const range = document.createRange();
  range.selectNodeContents(element);
  return range;
}

export function isVisible(element) {
  const shape = shapeOf(element);
  if (shape === element && !element.checkVisibility()) return false;
  const box = shape.getBoundingClientRect();
  return box.width > 0 && box.height > 0 && getComputedStyle(element).visibility === "visible";
}

export const SURROUNDINGS = 300;

/**
 * Half of a secret would not be masked. So text is cut only between words, and since a secret may have
 * several, what is `kept` travels with its surroundings, which text/cuts.py checks and drops.
 */
export const cut = (kept, surrounded) => `\ufdd0${kept}\ufdd1${surrounded}\ufdd2`.toWellFormed();

export const cutLength = (text) => text.replace(/\ufdd0|\ufdd1.*?\ufdd2/gs, "").length;

export function beginning(text, length) {
  if (text.length <= length) return text.toWellFormed();
  return cut(text.slice(0, length).replace(/[!-~]*$/, "").trim(), text.slice(0, length + SURROUNDINGS));
}

const shorten = (text, length) => beginning(text, length) + (text.length > length ? "…" : "");

/** The opening tag, for messages. It never has a field's value, which may be a password. */
export function describe(element, withText = false) {
  const attributes = ["id", "class", "name", "type", "role", "aria-label", "data-testid", "href"]
    .filter((name) => element.getAttribute(name))
    .map((name) => ` ${name}="${shorten(element.getAttribute(name), 80)}"`);
  const text = withText ? shorten(squeeze(textOf(element)), 80) : "";
  return `<${element.localName}${attributes.join("")}>${text}`;
}

/** A label stands for its control. */
export function controlOf(element) {
  if (element.matches("input, textarea, select, button, a") || element.isContentEditable) return element;
  return element.closest("label")?.control ?? element;
}

export function isEnabled(element) {
  const control = element.closest("button, select, [role=button]") ?? controlOf(element);
  if (element.matches(":disabled") || control.matches(":disabled")) return false;
  for (const one of lineage(control)) {
    const said = one.getAttribute("aria-disabled")?.toLowerCase();
    if (said === "true" || said === "false") return said === "false";
  }
  return true;
}

export function isEditable(element) {
  if (!element.matches("input, textarea, select, [contenteditable], [aria-readonly]") && !element.isContentEditable) {
    throw new Refusal(`${describe(element)} is not an input, a textarea, a select or contenteditable`);
  }
  const readOnly = element.hasAttribute("readonly") || element.getAttribute("aria-readonly") === "true";
  return isEnabled(element) && !readOnly && element.getAttribute("contenteditable") !== "false";
}

/** true, false, "mixed", or undefined for what cannot be checked. */
export function checkedState(element) {
  if (element.matches("input[type=checkbox], input[type=radio]")) {
    return element.indeterminate ? "mixed" : element.checked;
  }
  const said = element.getAttribute("aria-checked");
  if (said === null && !/checkbox|radio|switch/.test(element.getAttribute("role"))) return undefined;
  return said === "mixed" ? said : said === "true";
}

/** Tell the driver, in order with everything else that the page does. */
export const report = (message) => globalThis.__tiercelReport?.(JSON.stringify(message));
