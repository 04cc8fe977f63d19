// Whether a person could see an element, which is more than its having a box.

import { describe, isVisible, isWithin, lineage, shadowOf, shapeOf } from "./dom.js";

const FAINTEST = 0.05;
const THINNEST_COVER = 0.25;
const GRID = [0.1, 0.3, 0.5, 0.7, 0.9];
const PICTURES = "img, svg, video, canvas, iframe, embed, object, input, textarea, select";

function opacityOf(element) {
  let opacity = 1;
  for (const one of lineage(element)) {
    const style = getComputedStyle(one);
    opacity *= style.opacity * (/opacity\(([\d.]+)\)/.exec(style.filter)?.[1] ?? 1);
  }
  return opacity;
}

const alphaOf = (color) => Number(/(?:^rgba\(.*,|\/) ([\d.]+)\)$/.exec(color)?.[1] ?? 1);

function backdropOf(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  if (pseudo && style.content === "none") return 0;
  const filled = style.backgroundImage !== "none" || style.backdropFilter !== "none";
  return filled || (!pseudo && element.matches(PICTURES)) ? 1 : alphaOf(style.backgroundColor);
}

const paintOf = (element) => Math.max(...[null, "::before", "::after"].map((pseudo) => backdropOf(element, pseudo)));

/** An ancestor lies on top through its ::before or ::after, or else because the element is behind it. */
function paintOver(element, cover) {
  const pseudos = ["::before", "::after"].filter((pseudo) => getComputedStyle(cover, pseudo).content !== "none");
  const onlyPseudos = pseudos.length && isWithin(element, cover);
  return onlyPseudos ? Math.max(...pseudos.map((pseudo) => backdropOf(cover, pseudo))) : paintOf(cover);
}

function hasOnlyClearText(element) {
  const style = getComputedStyle(element);
  const unadorned = !element.firstElementChild && style.textShadow === "none" && !paintOf(element);
  return unadorned && element.textContent.trim() !== "" && alphaOf(style.webkitTextFillColor) < FAINTEST;
}

/** Scroll as a person could, which leaves out boxes with `overflow: hidden`. Returns how to scroll back. */
function scrollTo(element) {
  const undo = [];
  for (const box of [...lineage(element)].slice(1)) {
    const isPage = box === document.scrollingElement;
    const style = getComputedStyle(box);
    const scrolls = (overflow) => overflow === "auto" || overflow === "scroll" || (isPage && overflow === "visible");
    const view = isPage ? new DOMRect(0, 0, innerWidth, innerHeight) : box.getBoundingClientRect();
    const at = shapeOf(element).getBoundingClientRect();
    const [left, top] = [box.scrollLeft, box.scrollTop];
    box.scrollBy({
      left: scrolls(style.overflowX) ? at.x + at.width / 2 - view.x - view.width / 2 : 0,
      top: scrolls(style.overflowY) ? at.y + at.height / 2 - view.y - view.height / 2 : 0,
      behavior: "instant",
    });
    undo.push(() => box.scrollTo({ left, top, behavior: "instant" }));
  }
  return () => undo.forEach((step) => step());
}

/** From the top down, across shadow roots. */
function stackAt(root, x, y) {
  const own = root.elementsFromPoint(x, y).filter((one) => one.getRootNode() === root);
  return own.flatMap((one) => (shadowOf(one) ? [...stackAt(shadowOf(one), x, y), one] : [one]));
}

export function inViewport(box) {
  const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
  const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
  return new DOMRect(left, top, Math.max(width, 0), Math.max(height, 0));
}

function obstacle(element) {
  const box = inViewport(shapeOf(element).getBoundingClientRect());
  if (!box.width || !box.height) return "it is outside the window";
  const covers = [];
  for (const [x, y] of GRID.flatMap((across) => GRID.map((down) => [across, down]))) {
    const stack = stackAt(document, box.x + x * box.width, box.y + y * box.height);
    const depth = stack.findIndex((one) => isWithin(one, element));
    const hides = (one) => paintOver(element, one) * opacityOf(one) >= THINNEST_COVER;
    if (depth >= 0) covers.push(stack.slice(0, depth).find(hides));
  }
  const modal = document.querySelector("dialog:modal");
  if (!covers.length && modal && !isWithin(element, modal)) return `it is covered by ${describe(modal)}`;
  if (!covers.length || (box.width <= 1 && box.height <= 1)) return "it is clipped away";
  const covering = covers.filter(Boolean);
  return covering.length * 2 > covers.length ? `it is covered by ${describe(covering[0])}` : "";
}

/** Hit testing tells what lies where, once nothing opts out of it. An adopted sheet causes no mutation. */
function withAllSolid(element, look) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("*, ::before, ::after { pointer-events: auto !important }");
  const roots = new Set([document, element.getRootNode()]);
  for (const root of roots) root.adoptedStyleSheets.push(sheet);
  try {
    return look();
  } finally {
    for (const root of roots) root.adoptedStyleSheets.pop();
  }
}

/** Why it cannot be seen, or "". */
export function whyUnseen(element) {
  if (!isVisible(element)) return "it is not visible";
  if (opacityOf(element) < FAINTEST || hasOnlyClearText(element)) return "it is transparent";
  return withAllSolid(element, () => {
    if (!obstacle(element)) return "";
    const scrollBack = scrollTo(element);
    const reason = obstacle(element);
    scrollBack();
    return reason;
  });
}
