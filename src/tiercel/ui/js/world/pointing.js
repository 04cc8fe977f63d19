// Where the pointer can reach an element, in the tree as it is drawn.

import { boxOf, closestDrawn, describe, elementAt, isWithin, lineage, linesOf, shadowOf, shapeOf } from "./dom.js";
import { noteScroll } from "./waiting.js";

const holdsPoint = (box, { x, y }) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;

/** On a phone, the screen may show only a part of the window. */
function shown() {
  const { offsetLeft, offsetTop, width, height } = visualViewport;
  return window === top ? new DOMRect(offsetLeft, offsetTop, width, height) : new DOMRect(0, 0, innerWidth, innerHeight);
}

function shownPart(box) {
  const view = shown();
  const [x, y] = [Math.max(box.left, view.left), Math.max(box.top, view.top)];
  return new DOMRect(x, y, Math.max(Math.min(box.right, view.right) - x, 0), Math.max(Math.min(box.bottom, view.bottom) - y, 0));
}

/** Where input has to go to reach this point of the document. */
export const onScreen = ({ x, y }) => ({ x: x - shown().x, y: y - shown().y });

/** What an event at the point goes to. For slotted text the browser names the host, but the event starts at the slot. */
export function hitAt(point) {
  const hit = elementAt(point.x, point.y);
  const root = hit && shadowOf(hit);
  const isTextAtPoint = (node) => node.nodeType === Node.TEXT_NODE && linesOf(node).some((box) => holdsPoint(box, point));
  const slot = root && [...root.querySelectorAll("slot")].find((one) => one.assignedNodes().some(isTextAtPoint));
  if (!slot) return hit;
  // The host itself is also hit where what holds the slot is inert, or lets the pointer through.
  const holder = [...lineage(slot)].find((one) => getComputedStyle(one).display !== "contents");
  return holder.getRootNode().elementsFromPoint(point.x, point.y).includes(holder) ? slot : hit;
}

export function pointOn(element, position) {
  if (position) {
    const box = shapeOf(element).getBoundingClientRect();
    return { x: box.x + element.clientLeft + position.x, y: box.y + element.clientTop + position.y };
  }
  const box = [...shapeOf(element).getClientRects()].map(shownPart).find((one) => one.width * one.height > 0.99);
  return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

let coverBeforeDrag = null;

/** During a drag, pages put shields and ghosts over the targets. Only what was there before is in the way. */
export function noteCover(element) {
  const point = element && pointOn(element);
  const hit = point && obstruction(element, point) && hitAt(point);
  coverBeforeDrag = hit && !isWithin(element, hit) ? hit : null;
}

/** Why input at the point would not reach the element, or null. */
export function obstruction(element, point, { force, dragging } = {}) {
  const hit = point && holdsPoint(shown(), point) && hitAt(point);
  if (!hit) return "it is outside the window";
  if (force || (dragging && hit !== coverBeforeDrag)) return null;
  const target = closestDrawn(element, "button, a, [role=button], [role=link]") ?? element;
  if (isWithin(hit, target) || closestDrawn(hit, "label, a, button")?.control === element) return null;
  if (getComputedStyle(element).pointerEvents === "none") return "it has pointer-events: none";
  return isWithin(element, hit) ? `it is clipped or inert inside ${describe(hit)}` : `it is covered by ${describe(hit)}`;
}

// A sticky header or footer covers some of these, and seldom all.
export const ALIGNMENTS = ["center", "end", "start"];

/** Returns whether it moved by its whole height, and by its whole width. */
export function scrollIntoView(element, block, inline = block) {
  const before = shapeOf(element).getBoundingClientRect();
  boxOf(element).scrollIntoView({ block, inline, behavior: "instant" });
  const { x, y, width, height } = shapeOf(element).getBoundingClientRect();
  if (x !== before.x || y !== before.y) noteScroll();
  return [Math.abs(y - before.y) > height, Math.abs(x - before.x) > width];
}

/** What is partly in view scrolls as little as it can, and what is out of view goes to the middle. */
export function scrollIfNeeded(element) {
  const far = scrollIntoView(element, "nearest");
  if (far.includes(true)) scrollIntoView(element, ...far.map((one) => (one ? "center" : "nearest")));
}

/** For a point on an element that may be larger than the box that scrolls it. */
export function scrollToPoint(element, locate) {
  for (const box of [...lineage(element)].slice(1)) {
    const view = box === document.scrollingElement ? shown() : box.getBoundingClientRect();
    const at = locate();
    if (holdsPoint(view, at)) continue;
    box.scrollBy({ left: at.x - view.x - view.width / 2, top: at.y - view.y - view.height / 2, behavior: "instant" });
    noteScroll();
  }
}

export function scrollClear(element, position, excuses) {
  const isBlocked = (excuses) => obstruction(element, pointOn(element, position), excuses);
  if (!isBlocked()) return;
  scrollIfNeeded(element);
  if (position && isBlocked()) scrollToPoint(element, () => pointOn(element, position));
  for (const block of [...ALIGNMENTS, "center"]) {
    if (!isBlocked(excuses)) return;
    scrollIntoView(element, block);
  }
}
