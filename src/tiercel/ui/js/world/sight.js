// Whether a person could see an element, which is more than its having a box.

import { contentBoxes, describe, drawnIn, drawnNodes, holderOf, isBoxless, isVisible, isWithin, lineage, linesOf, rootsUnder, selectAll, shapeFrom, shapeOf } from "./dom.js";
import { isClippedAt, stacker } from "./stacking.js";

const FAINTEST = 0.05;
const THINNEST_COVER = 0.25;
const LEAST_CONTRAST = 6; // of 255, in any channel
const MOST_TEXTS = 20;
const GRID = [0.1, 0.3, 0.5, 0.7, 0.9];
const PICTURES = "img, svg, video, canvas, iframe, embed, object, input, textarea, select, progress, meter";
const PSEUDOS = ["::before", "::after"];

const isWords = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim() !== "";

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

const paintOf = (element) => Math.max(...[null, ...PSEUDOS].map((pseudo) => backdropOf(element, pseudo)));

/** An ancestor lies on top through its ::before or ::after, or else because the element is behind it. */
function paintOver(element, cover) {
  const pseudos = PSEUDOS.filter((pseudo) => getComputedStyle(cover, pseudo).content !== "none");
  const onlyPseudos = pseudos.length && isWithin(element, cover);
  return onlyPseudos ? Math.max(...pseudos.map((pseudo) => backdropOf(cover, pseudo))) : paintOf(cover);
}

/** Whether it shows more than text on a plain colour. */
const isPictorial = (element) =>
  element.matches(PICTURES) ||
  getComputedStyle(element).backgroundImage !== "none" ||
  PSEUDOS.some((pseudo) => !/^(none|"\s*")$/.test(getComputedStyle(element, pseudo).content) || backdropOf(element, pseudo));

/** The browser mixes the colours, so they may be in any colour space. */
function mix(colors) {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  for (const color of colors) {
    pixel.fillStyle = color;
    pixel.fillRect(0, 0, 1, 1);
  }
  return pixel.getImageData(0, 0, 1, 1).data;
}

/** Whether its text is known to have the colour of what lies `behind` it, which is listed from the top down. */
function blendsIn(holder, behind) {
  const layers = [...new Set([...behind.filter((one) => one.localName !== "html"), document.body, document.documentElement])];
  const colors = [];
  for (const one of layers.filter(Boolean)) {
    const style = getComputedStyle(one);
    const isAltered = style.filter !== "none" || style.backdropFilter !== "none" || style.mixBlendMode !== "normal";
    if (isPictorial(one) || isAltered || style.boxShadow.includes("inset")) return false;
    if (opacityOf(one) < opacityOf(holder) && alphaOf(style.backgroundColor)) return false;
    colors.unshift(style.backgroundColor);
    if (alphaOf(style.backgroundColor) === 1) break;
  }
  const scheme = getComputedStyle(document.documentElement).colorScheme;
  const isDark = scheme.includes("dark") && (!scheme.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches);
  if (window === top) colors.unshift(isDark ? "#121212" : "white"); // behind a frame lies another document
  const [bare, inked] = [mix(colors), mix([...colors, getComputedStyle(holder).webkitTextFillColor])];
  return bare[3] === 255 && bare.every((channel, index) => Math.abs(channel - inked[index]) < LEAST_CONTRAST);
}

/** Scroll as a person could, which leaves out boxes with `overflow: hidden`. Returns how to scroll back. */
function scrollTo(element, shape) {
  const undo = [];
  for (const box of [...lineage(element)].slice(shape === element ? 1 : 0)) {
    const isPage = box === document.scrollingElement;
    const style = getComputedStyle(box);
    const scrolls = (overflow) => overflow === "auto" || overflow === "scroll" || (isPage && overflow === "visible");
    const view = isPage ? new DOMRect(0, 0, innerWidth, innerHeight) : box.getBoundingClientRect();
    const at = shape.getBoundingClientRect();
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

export function inViewport(box) {
  const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
  const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
  return new DOMRect(left, top, Math.max(width, 0), Math.max(height, 0));
}

/** For a shape that is text, `blends(behind)` has the last word once it is in plain sight. */
function obstacle(element, shape, blends) {
  const box = inViewport(shape.getBoundingClientRect());
  if (!box.width || !box.height) return "is outside the window";
  const [stackAt, covers, clear] = [stacker(), [], []];
  const holder = drawnNodes(element, isBoxless).some(isWords) && holderOf(element);
  for (const [x, y] of GRID.flatMap((across) => GRID.map((down) => [across, down]))) {
    const point = [box.x + x * box.width, box.y + y * box.height];
    const stack = stackAt(...point);
    const depth = stack.findIndex((one) => isWithin(one, element) || one === holder);
    if (depth < 0 && blends && !isClippedAt(element, ...point)) return ""; // it overflows, where no hit test finds it
    if (depth < 0) continue;
    const cover = stack.slice(0, depth).find((one) => paintOver(element, one) * opacityOf(one) >= THINNEST_COVER);
    if (cover) covers.push(cover);
    else clear.push(stack.slice(depth));
  }
  if (covers.length > clear.length) return `is covered by ${describe(covers[0])}`;
  const modal = !clear.length && selectAll(document, ":modal").at(-1);
  if (modal && !isWithin(element, modal)) return `is covered by ${describe(modal)}`;
  if (!clear.length || (box.width <= 1 && box.height <= 1)) return "is clipped away";
  return blends && clear.every(blends) ? "has the colour of its background" : "";
}

function lastingObstacle(element, shape, blends) {
  if (!obstacle(element, shape, blends)) return "";
  const scrollBack = scrollTo(element, shape);
  const reason = obstacle(element, shape, blends);
  scrollBack();
  return reason;
}

/** Why a text node cannot be read, or "". */
function whyIllegible(text) {
  const parent = drawnIn(text);
  const style = getComputedStyle(parent);
  const holder = holderOf(parent);
  const isPlain = style.textShadow === "none" && !parseFloat(style.webkitTextStrokeWidth);
  const isStencil = [...lineage(parent)].some((one) => getComputedStyle(one).backgroundClip.includes("text"));
  if (opacityOf(parent) * (isPlain && !isStencil ? alphaOf(style.webkitTextFillColor) : 1) < FAINTEST) return "is transparent";
  if (parseFloat(style.fontSize) < 1) return "has no size";
  const firstLine = () => {
    const [line] = linesOf(text).filter((one) => one.width > 0);
    const shown = Math.min(line?.right, holder.getBoundingClientRect().right) - line?.left; // an ellipsis may cut it short
    return line ? [new DOMRect(line.x, line.y, shown > 1 ? shown : line.width, line.height)] : [];
  };
  return lastingObstacle(parent, shapeFrom(firstLine), (behind) => isPlain && !isStencil && blendsIn(parent, behind));
}

/** An element that shows only text is seen if some of that can be read. Text for screen readers does not count. */
function whyNoneLegible(element) {
  const isDrawn = (one) => {
    const { width, height } = one.getBoundingClientRect();
    return isBoxless(one) || (one.checkVisibility() && !(width === 1 && height === 1));
  };
  const nodes = drawnNodes(element, isDrawn);
  const isText = (one) => isWords(one) && getComputedStyle(drawnIn(one)).visibility === "visible";
  const reasons = [];
  for (const text of nodes.filter(isText)) {
    reasons.push(drawnIn(text).closest(PICTURES) ? "" : whyIllegible(text));
    if (!reasons.at(-1) || reasons.length > MOST_TEXTS) return "";
  }
  const isOrnament = (one) => isPictorial(one) || (one !== element && paintOf(one) && !one.textContent.trim());
  return nodes.some((one) => one.nodeType === Node.ELEMENT_NODE && isOrnament(one)) ? "" : (reasons[0] ?? "");
}

/** Hit testing tells what lies where, once nothing opts out of it. An adopted sheet causes no mutation. */
function withAllSolid(look) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("*, ::before, ::after { pointer-events: auto !important; interactivity: auto !important }");
  const roots = rootsUnder(document);
  for (const root of roots) root.adoptedStyleSheets.push(sheet);
  try {
    return look();
  } finally {
    for (const root of roots) root.adoptedStyleSheets.pop();
  }
}

/** Why it cannot be seen, or "". */
export function whyUnseen(element) {
  const overflow = shapeFrom(() => (element.checkVisibility() ? contentBoxes(element) : []));
  const shape = isVisible(element) ? shapeOf(element) : overflow;
  if (!shape.getClientRects().length) return "it is not visible";
  if (opacityOf(element) < FAINTEST) return "it is transparent";
  return withAllSolid(() => {
    const reason = lastingObstacle(element, shape);
    if (reason) return `it ${reason}`;
    const illegible = whyNoneLegible(element);
    return illegible && (illegible === "is transparent" ? "it is transparent" : `its text ${illegible}`);
  });
}
