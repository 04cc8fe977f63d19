// The document as a user sees it: one tree, whatever shadow roots it is made of.

/** A failure that waiting will not fix. */
export class Refusal extends Error {}

export const closedRoots = (globalThis.__tiercelRoots ??= new WeakMap()); // shared with bundles loaded later

/** Hears of each shadow root that anything comes across. */
export const rootWatcher = { found() {} };

export function shadowOf(element) {
  const root = element.shadowRoot ?? closedRoots.get(element);
  if (root) rootWatcher.found(root);
  return root;
}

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

export function closestDrawn(element, selector) {
  for (const one of lineage(element)) if (one.matches(selector)) return one;
  return null;
}

const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const assignedTo = (node) => (node instanceof HTMLSlotElement ? node.assignedNodes() : []);

/** The nodes that are drawn inside it: a host has its shadow tree, and a slot what is assigned to it. */
export function drawnChildren(node) {
  const children = assignedTo(node);
  if (children.length) return children;
  for (let child = (shadowOf(node) ?? node).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** The element and all that is drawn inside it, but for the branches that `isWanted` rejects. */
export function drawnNodes(element, isWanted = () => true, nodes = []) {
  nodes.push(element);
  for (const child of drawnChildren(element)) if (!isElement(child) || isWanted(child)) drawnNodes(child, isWanted, nodes);
  return nodes;
}

/** The elements that are drawn in a part of a shadow tree, but belong to its host. */
export function slottedInto(scope) {
  if (!(scope.getRootNode() instanceof ShadowRoot)) return [];
  const assigned = [scope, ...scope.querySelectorAll("slot")].flatMap(assignedTo).filter(isElement);
  return assigned.flatMap((one) => [one, ...slottedInto(one)]);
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

export function selectAll(scope, selector) {
  const below = (top) => rootsUnder(top).flatMap((root) => [...root.querySelectorAll(selector)]);
  return [...below(scope), ...slottedInto(scope).flatMap((one) => (one.matches(selector) ? [one, ...below(one)] : below(one)))];
}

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

/** Like textContent, but as it is drawn, with the captions of input buttons, and without scripts. */
export function textOf(node, cache = new Map()) {
  let text = cache.get(node);
  if (text !== undefined) return text;
  text = "";
  const tag = node.localName;
  if (tag === "input") {
    if (node.type === "submit" || node.type === "button" || node.type === "reset") text = node.value;
  } else if (!WORDLESS.has(tag)) {
    for (const child of drawnChildren(node)) {
      const type = child.nodeType;
      if (type === Node.TEXT_NODE) text += child.data;
      else if (type === Node.ELEMENT_NODE) text += textOf(child, cache);
    }
  }
  cache.set(node, text);
  return text;
}

/** Like innerText, which leaves out shadow trees and slotted content. Its spacing is not exact. */
export function renderedTextOf(element) {
  const style = getComputedStyle(element);
  const isPlain = rootsUnder(element).length === 1 && !element.matches("slot, :has(slot)");
  if (isPlain) return element.innerText ?? element.textContent;
  const parts = drawnChildren(element).map((child) => {
    if (!isElement(child)) return child.nodeType === Node.TEXT_NODE && style.visibility === "visible" ? child.data : "";
    const { display } = getComputedStyle(child);
    if (display !== "contents" && !child.checkVisibility()) return "";
    return /^(inline|contents)/.test(display) && child.localName !== "br" ? renderedTextOf(child) : `\n${renderedTextOf(child)}\n`;
  });
  return parts.join("");
}

/** The innermost elements that pass `test`, in branches that `mayHold` one. Slotted text belongs to its host. */
export function innermost(scope, test, mayHold = () => true) {
  const found = [];
  const isFilled = (element) => assignedTo(element).length > 0;
  const visit = (element) => {
    if (!mayHold(element)) return;
    const before = found.length;
    for (const child of drawnChildren(element)) if (isElement(child)) visit(child);
    if (found.length === before) return void (test(element) && found.push(element));
    const root = shadowOf(element);
    if (!root) return;
    const others = found.splice(before).filter((one) => !isFilled(one) || one.getRootNode() !== root);
    for (const one of others.length ? others : [element]) found.push(one);
  };
  const top = scope === document ? document.documentElement : scope;
  if (top) visit(top);
  return found;
}

const hasArea = (box) => box.width > 0 && box.height > 0;

/** Something with these boxes, which can be measured as an element can. */
export function shapeFrom(boxesNow) {
  const around = (one, other) => {
    const [left, top] = [Math.min(one.left, other.left), Math.min(one.top, other.top)];
    return new DOMRect(left, top, Math.max(one.right, other.right) - left, Math.max(one.bottom, other.bottom) - top);
  };
  const getClientRects = () => boxesNow().filter(hasArea);
  const whole = (all) => all.reduce(around, all[0] ?? new DOMRect());
  return { getClientRects, getBoundingClientRect: () => whole(getClientRects()) };
}

export function linesOf(text) {
  const range = document.createRange();
  range.selectNode(text);
  return [...range.getClientRects()];
}

/** The boxes of what is visible inside it. */
export function contentBoxes(element) {
  const showsText = getComputedStyle(element).visibility === "visible";
  return drawnChildren(element).flatMap((child) => {
    if (isElement(child)) return isVisible(child) ? [...shapeOf(child).getClientRects()] : [];
    return showsText && child.nodeType === Node.TEXT_NODE ? linesOf(child) : [];
  });
}

/** The box of an SVG shape leaves out its stroke, so that of a level or upright line has no area. */
function strokeBoxes(element) {
  const { stroke, strokeWidth, vectorEffect } = getComputedStyle(element);
  const { x, y, width, height } = element.getBoundingClientRect();
  if (stroke === "none" || !(width || height) || !element.matches("line, path, polyline, polygon, use")) return [];
  const { a, b, c, d } = (vectorEffect === "none" && element.getScreenCTM()) || new DOMMatrix();
  const thickness = parseFloat(strokeWidth) * (width ? Math.hypot(b, d) : Math.hypot(a, c));
  return [width ? new DOMRect(x, y - thickness / 2, width, thickness) : new DOMRect(x - thickness / 2, y, thickness, height)];
}

export const isBoxless = (element) => getComputedStyle(element).display === "contents";

/** The element whose box holds this one's text. */
export const holderOf = (element) => (isBoxless(element) ? holderOf(drawnIn(element)) : element);

/** What draws the element. With `display: contents` that is its contents. */
export function shapeOf(element) {
  if (isBoxless(element)) return shapeFrom(() => contentBoxes(element));
  if (!element.matches("svg :not(svg, foreignObject *)") || hasArea(element.getBoundingClientRect())) return element;
  return shapeFrom(() => (element.matches("g, a, switch") ? contentBoxes(element) : strokeBoxes(element)));
}

/** The nearest element with a box of its own, which can be scrolled to. */
export function boxOf(element) {
  if (!isBoxless(element)) return element;
  const inner = drawnChildren(element).find((child) => isElement(child) && isVisible(child));
  return inner ? boxOf(inner) : holderOf(element);
}

/** WebKit gives a box to shapes that are only definitions, and none to the options that a list box draws. */
export function isRendered(element) {
  if (element instanceof SVGElement && element.closest("defs, symbol, clipPath, mask, marker, pattern")) return false;
  const list = /^opt(ion|group)$/.test(element.localName) && element.closest("select");
  return (list && hasArea(element.getBoundingClientRect()) ? list : element).checkVisibility();
}

export function isVisible(element) {
  const { display, visibility } = getComputedStyle(element);
  if (display !== "contents" && (visibility !== "visible" || !isRendered(element))) return false;
  const shape = display === "contents" || element instanceof SVGElement ? shapeOf(element) : element;
  return hasArea(shape.getBoundingClientRect());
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
  return closestDrawn(element, "label")?.control ?? element;
}

export const isWords = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim() !== "";

/** A component stands for the controls in its shadow tree, unless it shows something else, as a card does. */
function wrapsDisabled(host) {
  const nodes = drawnNodes(host, (one) => isBoxless(one) || one.checkVisibility()).slice(1);
  const controls = nodes.filter((one) => isElement(one) && one.matches(":enabled, :disabled, :any-link, [aria-disabled]"));
  if (controls.every((one) => one.getRootNode() === host.getRootNode()) || controls.some(isEnabled)) return false;
  const holders = nodes.filter(isWords).map(drawnIn);
  return host.hasAttribute("disabled") || (holders.length > 0 && holders.every((one) => one !== host && !isEnabled(one)));
}

export function isEnabled(element) {
  const control = closestDrawn(element, "button, select, [role=button]") ?? controlOf(element);
  if (element.matches(":disabled") || control.matches(":disabled")) return false;
  if (shadowOf(element) && wrapsDisabled(element)) return false;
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

/** The one checkbox, radio button or switch that a component wraps. */
export function checkableIn(host) {
  const found = [...(shadowOf(host)?.querySelectorAll("input, [role]") ?? [])].filter((one) => checkedState(one) !== undefined);
  return found.length === 1 ? found[0] : host;
}

/** true, false, "mixed", or undefined for what cannot be checked. */
export function checkedState(element) {
  if (element.matches("input[type=checkbox], input[type=radio]")) {
    return element.indeterminate ? "mixed" : element.checked;
  }
  const said = element.getAttribute("aria-checked")?.toLowerCase() ?? null;
  if (said === null && !/checkbox|radio|switch/.test(element.getAttribute("role"))) return undefined;
  return said === "mixed" ? said : said === "true";
}

/** Tell the driver, in order with everything else that the page does. */
export const report = (message) => globalThis.__tiercelReport?.(JSON.stringify(message));
