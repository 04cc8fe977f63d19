// What is drawn at a point, from the top down.

import { drawnChildren, drawnNodes, isVisible, lineage, selectAll, shadowOf, shapeOf } from "./dom.js";

/** A shadow root's hits include those of the trees around it, which tells where its own come among them. */
function hitsAt(x, y) {
  const stack = [...new Set(document.elementsFromPoint(x, y))];
  const first = document.elementFromPoint(x, y); // only this one hits text that overflows its element
  if (first && !stack.includes(first)) stack.unshift(first);
  const asked = new Set();
  for (let host; (host = stack.find((one) => shadowOf(one) && !asked.has(one))); asked.add(host)) {
    const hits = shadowOf(host).elementsFromPoint(x, y);
    let at = stack.indexOf(host);
    if (hits.includes(host)) stack.splice(at, 1);
    for (const hit of hits) {
      if (stack.includes(hit)) at = stack.indexOf(hit) + 1;
      else stack.splice(at++, 0, hit);
    }
  }
  return stack;
}

const isWithinBox = (box, x, y) => x >= box.left && x < box.right && y >= box.top && y < box.bottom;

export function isClippedAt(element, x, y) {
  let escapes = "";
  for (const one of lineage(element)) {
    const { position, transform, overflowX, overflowY, display, clipPath } = getComputedStyle(one);
    const holds = !escapes || transform !== "none" || (escapes === "absolute" && position !== "static");
    if (clipPath.startsWith("inset(50%")) return true;
    if (!holds || display === "contents" || one.matches("html, body")) continue;
    const box = one.getBoundingClientRect();
    if (overflowX !== "visible" && (x < box.left || x >= box.right)) return true;
    if (overflowY !== "visible" && (y < box.top || y >= box.bottom)) return true;
    escapes = position === "absolute" || position === "fixed" ? position : "";
  }
  return false;
}

/** The stacking contexts around it, from the outermost, each as its z-index and its element. */
function layersOf(element) {
  const layers = [];
  for (const one of lineage(element)) {
    if (one.matches(":is(:modal, :popover-open)")) return [[Infinity, one], ...layers];
    const { zIndex, position, opacity, transform, filter, isolation } = getComputedStyle(one);
    const z = position !== "static" || /flex|grid/.test(one.parentElement && getComputedStyle(one.parentElement).display) ? zIndex : "auto";
    const isolates = /fixed|sticky/.test(position) || opacity < 1 || transform !== "none" || filter !== "none" || isolation !== "auto";
    if (z !== "auto" || isolates || (!layers.length && position !== "static")) layers.unshift([Number(z) || 0, one]);
  }
  return layers;
}

function comesAfter(element, other) {
  const [ours, theirs] = [element, other].map((one) => [...lineage(one)].reverse());
  const fork = ours.findIndex((one, index) => one !== theirs[index]);
  if (fork < 0 || !theirs[fork]) return fork >= 0;
  const siblings = drawnChildren(ours[fork - 1]);
  return siblings.indexOf(ours[fork]) > siblings.indexOf(theirs[fork]);
}

function liesOver(element, other) {
  const [ours, theirs] = [element, other].map(layersOf);
  let level = 0;
  while (ours[level] && ours[level][1] === theirs[level]?.[1]) level++;
  // A context's own background is at the bottom, and what is in the flow lies between the z-indexes -1 and 0.
  const layer = (layers, one) => layers[level] ?? [one === layers.at(-1)?.[1] || one.localName === "html" ? -Infinity : -0.5, one];
  const [[z, one], [otherZ, another]] = [layer(ours, element), layer(theirs, other)];
  return z === otherZ ? comesAfter(one, another) : z > otherZ;
}

/**
 * Gives the stack at a point, until the page scrolls. Hit testing skips what is inert, and lifting the attribute
 * could restyle the page, so those elements are placed by their boxes and the rules of painting order.
 */
export function stacker() {
  const inert = [...new Set(selectAll(document, "[inert]").flatMap((one) => drawnNodes(one)))]
    .filter((one) => one.nodeType === Node.ELEMENT_NODE && isVisible(one))
    .map((one) => [one, [...shapeOf(one).getClientRects()]]);
  return (x, y) => {
    const stack = hitsAt(x, y);
    for (const [one, boxes] of inert) {
      if (!boxes.some((box) => isWithinBox(box, x, y)) || stack.includes(one) || isClippedAt(one, x, y)) continue;
      const at = stack.findIndex((other) => liesOver(one, other));
      stack.splice(at < 0 ? stack.length : at, 0, one);
    }
    return stack;
  };
}
