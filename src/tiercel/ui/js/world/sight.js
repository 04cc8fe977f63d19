// Whether a person could see an element, which is more than its having a box.

import {
  contentBoxes, describe, drawnIn, drawnNodes, holderOf, isBoxless, isRendered, isVisible, isWithin, isWords, lineage, linesOf, rootsUnder,
  selectAll, shadowOf, shapeFrom, shapeOf, squeeze,
} from "./dom.js";
import { isClippedAt, stacker } from "./stacking.js";

const FAINTEST = 0.05;
const THINNEST_COVER = 0.25;
const LEAST_CONTRAST = 6; // of 255, in any channel
const MOST_TEXTS = 20;
const MOST_MARKS = 8;
const GRID = [0.1, 0.3, 0.5, 0.7, 0.9];
const PICTURES = "img, svg, video, canvas, iframe, embed, object, input, textarea, select, progress, meter";
const MARKS = "circle, ellipse, line, path, polygon, polyline, rect, text, tspan, textPath, use, image, foreignObject";
const PSEUDOS = ["::before", "::after"];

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

const isInSvg = (element) => element instanceof SVGElement && element.ownerSVGElement !== null;

/** How strongly an SVG mark is painted with its "fill" or its "stroke". */
function inkOf(mark, part) {
  const style = getComputedStyle(mark);
  const isBare = part === "fill" ? mark.localName === "line" : !parseFloat(style.strokeWidth);
  return isBare || style[part] === "none" ? 0 : alphaOf(style[part]) * style[`${part}Opacity`] * opacityOf(mark);
}

/** Whether it is an SVG mark that may leave a trace. What it refers to or embeds has paint of its own. */
function isInked(mark) {
  if (!(mark instanceof SVGElement) || !mark.matches(MARKS) || !isVisible(mark)) return false;
  const { markerStart, markerMid, markerEnd, filter } = getComputedStyle(mark);
  if (mark.matches("use, image, foreignObject") || [markerStart, markerMid, markerEnd, filter].some((one) => one !== "none")) return true;
  return Math.max(inkOf(mark, "fill"), inkOf(mark, "stroke")) >= FAINTEST;
}

/** Points along the outline of an SVG shape, which a grid over its box would miss. */
function traced(mark) {
  const [length, matrix, count] = [mark.getTotalLength(), mark.getScreenCTM(), GRID.length ** 2];
  const points = Array.from({ length: count }, (_, index) => mark.getPointAtLength((length * (index + 0.5)) / count));
  return points.map((one) => one.matrixTransform(matrix)).map(({ x, y }) => [x, y]);
}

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
function blendsIn(holder, color, behind) {
  if (matchMedia("(forced-colors: active)").matches) return false; // the colours in use are not the computed ones
  const layers = [...new Set([...behind.filter((one) => one.localName !== "html"), document.body, document.documentElement])];
  const colors = [];
  for (const one of layers.filter(Boolean)) {
    const style = getComputedStyle(one);
    const isAltered = style.filter !== "none" || style.backdropFilter !== "none" || style.mixBlendMode !== "normal";
    const isImage = one instanceof SVGElement ? !isWithin(holder, one) || style.backgroundImage !== "none" : isPictorial(one);
    if (isImage || isAltered || style.boxShadow.includes("inset")) return false;
    if (opacityOf(one) < opacityOf(holder) && alphaOf(style.backgroundColor)) return false;
    colors.unshift(style.backgroundColor);
    if (alphaOf(style.backgroundColor) === 1) break;
  }
  const canvas = getComputedStyle(document.documentElement, "::before").floodColor; // see withAllSolid
  if (window === top) colors.unshift(canvas); // behind a frame lies another document
  const [bare, inked] = [mix(colors), mix([...colors, color])];
  return bare[3] === 255 && bare.every((channel, index) => Math.abs(channel - inked[index]) < LEAST_CONTRAST);
}

/** Scroll as a person could, which leaves out boxes with `overflow: hidden`. Returns how to scroll back. */
function scrollTo(element, shape, down) {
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
      top: scrolls(style.overflowY) ? at.y - view.y + (at.height - view.height) * down : 0,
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
  function* points() {
    for (const across of GRID) for (const down of GRID) yield [box.x + across * box.width, box.y + down * box.height];
    if (!isInSvg(element) || blends) return;
    const lines = drawnNodes(element).filter((one) => one instanceof SVGGeometryElement && !inkOf(one, "fill") && isInked(one));
    yield* lines.slice(0, MOST_MARKS).flatMap(traced);
    // Any other thin mark crosses the diagonal of its box.
    const step = 0.5 / Math.max(box.width, box.height);
    for (let at = 0; at < 1 && !clear.length && !covers.length; at += step) yield [box.x + at * box.width, box.y + at * box.height];
  }
  // Charts overlap their marks on purpose, so only the inside of an opaque one is a cover.
  const hides = (one, x, y) =>
    one instanceof SVGGeometryElement &&
    inkOf(one, "fill") === 1 &&
    !getComputedStyle(one).fill.startsWith("url") &&
    [-2, 2].every((across) => [-2, 2].every((down) => stackAt(x + across, y + down).includes(one)));
  for (const point of points()) {
    const stack = stackAt(...point);
    const depth = stack.findIndex((one) => isWithin(one, element) || one === holder);
    if (depth < 0 && blends && !isClippedAt(element, ...point)) return ""; // it overflows, where no hit test finds it
    if (depth < 0) continue;
    const cover = stack.slice(0, depth).find((one) => paintOver(element, one) * opacityOf(one) >= THINNEST_COVER || hides(one, ...point));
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
  const reasons = [];
  // The middle, the bottom, the top: a sticky header or footer may reach over the middle.
  for (const down of [0.5, 1, 0]) {
    const scrollBack = scrollTo(element, shape, down);
    reasons.push(obstacle(element, shape, blends));
    scrollBack();
    if (!reasons.at(-1)) return "";
  }
  return reasons[0];
}

/** Why a text node cannot be read, or "". */
function whyIllegible(text) {
  const parent = drawnIn(text);
  const style = getComputedStyle(parent);
  const holder = holderOf(parent);
  const isSvg = isInSvg(parent) && parent.localName !== "foreignObject";
  const color = isSvg ? style.fill : style.webkitTextFillColor;
  const isOutlined = isSvg ? inkOf(parent, "stroke") : parseFloat(style.webkitTextStrokeWidth);
  const isPlain = style.textShadow === "none" && !isOutlined && !/^(url|context)/.test(color);
  const isStencil = [...lineage(parent)].some((one) => getComputedStyle(one).backgroundClip.includes("text"));
  const strength = isSvg ? Number(isInked(parent)) : opacityOf(parent) * (isPlain && !isStencil ? alphaOf(color) : 1);
  if (strength < FAINTEST) return "is transparent";
  if (parseFloat(style.fontSize) < 1 && !isSvg) return "has no size";
  const firstLine = () => {
    const [line] = linesOf(text).filter((one) => one.width > 0);
    const shown = Math.min(line?.right, holder.getBoundingClientRect().right) - line?.left; // an ellipsis may cut it short
    return line ? [new DOMRect(line.x, line.y, shown > 1 ? shown : line.width, line.height)] : [];
  };
  return lastingObstacle(parent, shapeFrom(firstLine), (behind) => isPlain && !isStencil && blendsIn(parent, color, behind));
}

function isTextDrawn(text) {
  const parent = drawnIn(text);
  const holder = holderOf(parent);
  const isShut = holder.matches("details:not([open])") && !parent.closest("summary");
  // A style can show it all the same. WebKit calls that part visible either way, but leaves it out of innerText.
  const hasOnlySummary = () => squeeze(holder.innerText) === squeeze(holder.querySelector(":scope > summary")?.innerText ?? "");
  if (isShut && (getComputedStyle(holder, "::details-content").contentVisibility !== "visible" || hasOnlySummary())) return false;
  return getComputedStyle(parent).visibility === "visible" && getComputedStyle(holder).contentVisibility !== "hidden";
}

/** The shortest run of these text nodes that still `matches`. */
function matchedAmong(texts, matches) {
  const holds = (some) => some.length > 0 && matches(some.map((one) => one.data).join(""));
  if (texts.length > MOST_TEXTS ** 2 || !holds(texts)) return [];
  while (holds(texts.slice(0, -1))) texts = texts.slice(0, -1);
  while (holds(texts.slice(1))) texts = texts.slice(1);
  return texts;
}

/** Whether its box shows at all, as a swatch or a spinner does. */
function isDecorated(element) {
  const { borderWidth, boxShadow, outlineStyle, display } = getComputedStyle(element);
  return paintOf(element) || /[1-9]/.test(borderWidth) || boxShadow !== "none" || outlineStyle !== "none" || display === "list-item";
}

/**
 * An element that shows only text is seen if some of that can be read. Text for screen readers does not count.
 * If a locator found it by its text, then only the text that `matches` counts.
 */
const textsIn = (element) => drawnNodes(element, (one) => !one.matches("script, style, noscript")).filter((one) => one.nodeType === Node.TEXT_NODE);

/** Bare slotted text is found as its host, which may be visible while the slot is not. */
export function isInHiddenSlot(element, matches) {
  const words = shadowOf(element) ? matchedAmong(textsIn(element), matches).filter(isWords) : [];
  return words.length > 0 && !words.some((one) => holderOf(drawnIn(one)).checkVisibility() && isTextDrawn(one));
}

function whyNoneLegible(element, matches) {
  const isDrawn = (one) => {
    const { width, height } = one.getBoundingClientRect();
    return isBoxless(one) || (isRendered(one) && !(width === 1 && height === 1));
  };
  const nodes = drawnNodes(element, isDrawn);
  const texts = textsIn(element);
  const matched = matches ? matchedAmong(texts, matches) : [];
  const [words, drawn, reasons] = [(matched.length ? matched : texts).filter(isWords), new Set(nodes), []];
  for (const text of words.filter((one) => drawn.has(one) && isTextDrawn(one))) {
    reasons.push(drawnIn(text).closest(`:is(${PICTURES}):not(svg)`) ? "" : whyIllegible(text));
    if (!reasons.at(-1) || reasons.length > MOST_TEXTS) return "";
  }
  if (!words.length) return "";
  const boxes = nodes.filter((one) => one.nodeType === Node.ELEMENT_NODE && getComputedStyle(one).visibility === "visible");
  const isOrnament = (one) =>
    isPictorial(one) || (isInked(one) && !one.matches("text, text *")) || (one !== element && paintOf(one) && !one.textContent.trim());
  if (reasons.length) return boxes.some(isOrnament) ? "" : reasons[0];
  return !matched.length && boxes.some((one) => isOrnament(one) || isDecorated(one)) ? "" : "is not drawn";
}

/** Hit testing tells what lies where, once nothing opts out of it. An adopted sheet causes no mutation. */
function withAllSolid(look) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`*, ::before, ::after { pointer-events: auto !important; interactivity: auto !important }
    :root::before { flood-color: Canvas !important }`); // the page's colour in whatever scheme is in use
  const roots = rootsUnder(document);
  for (const root of roots) root.adoptedStyleSheets.push(sheet);
  try {
    return look();
  } finally {
    for (const root of roots) root.adoptedStyleSheets.pop();
  }
}

/** Why it cannot be seen, or "". */
export function whyUnseen(element, matches) {
  const overflow = shapeFrom(() => (element.checkVisibility() ? contentBoxes(element) : []));
  const shape = isVisible(element) ? shapeOf(element) : overflow;
  if (!shape.getClientRects().length) return "it is not visible";
  if (opacityOf(element) < FAINTEST || (isInSvg(element) && !drawnNodes(element).some(isInked))) return "it is transparent";
  return withAllSolid(() => {
    const reason = lastingObstacle(element, shape);
    if (reason) return `it ${reason}`;
    const illegible = whyNoneLegible(element, matches);
    return illegible && (illegible === "is transparent" ? "it is transparent" : `its text ${illegible}`);
  });
}
