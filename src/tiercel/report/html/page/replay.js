// Draws a captured page in a sandboxed iframe, where it runs no script and fetches nothing.
// `pages.nodes` is as ui/trace/page_nodes.py describes it. Styles go through the CSSOM, which the report's CSP allows.

import { hWith } from "./dom.js";

const NAMESPACES = { svg: "http://www.w3.org/2000/svg", math: "http://www.w3.org/1998/Math/MathML" };
const XHTML = "http://www.w3.org/1999/xhtml";
const DEEPEST_NODE = 500;
const USER_STATE = /(?<!\\|\(\s*(?:any-)?hover\s*):(hover|focus|focus-visible|focus-within)(?![\w-])/g;
const LIVE_ATTRIBUTE = /^(on.*|src|srcset|srcdoc|imagesrcset|poster|data|code|codebase|background|ping|attributionsrc|http-equiv|autofocus|autoplay|sandbox|allow|csp|loading)$/i;

/** Whether the attribute could fetch or run something. A link keeps its address, since styles select by it. */
const isLive = (tag, name, value) =>
  LIVE_ATTRIBUTE.test(name) || (/href$/i.test(name) && tag !== "a" && (tag === "link" || tag === "base" || !value.startsWith("#")));

/** Firefox connects to a link's server when the pointer comes near. Styles can still select by most of the address. */
const unreachable = (address) => address.replace(/^\s*(https?(?=:)|(?=[/\\]{2}))/i, "$1-link");

function attempt(change) {
  try {
    return change();
  } catch {
    return null; // a name that only a parser accepts, or a state that the element cannot have
  }
}

/** An empty `srcdoc` gives a document in standards mode, and none at all gives one in quirks mode. */
function prepareFrame(frame, [, , , state]) {
  frame.setAttribute("sandbox", "allow-same-origin");
  if (!state?.quirks) frame.srcdoc = globalThis.trustedTypes?.emptyHTML ?? "";
}

/** False if it leaves the page first. WebKit calls no listener inside a sandbox, so it cannot wait for `load`. */
async function hasLoaded(frame) {
  const wanted = frame.hasAttribute("srcdoc") ? "about:srcdoc" : "about:blank";
  while (frame.contentDocument?.defaultView) {
    await new Promise((resolve) => setTimeout(resolve));
    if (frame.contentDocument?.URL === wanted && frame.contentDocument.readyState === "complete") return true;
  }
  return false;
}

class Redrawing {
  sheets = new Map();
  afterwards = [];
  scrolled = [];
  loads = [];
  targets = [];
  inner = [];
  icons = 0;

  constructor(pages, page, dark) {
    Object.assign(this, { pages, page, dark, focusRing: new page.defaultView.CSSStyleSheet() });
    this.focusRing.replaceSync("@layer { [data-user-state-focus-visible] { outline: auto 1px; outline-color: -webkit-focus-ring-color } }");
  }

  withAssets(css) {
    return css.replace(/url\(asset:(\d+)\)/g, (_, number) => `url("${this.pages.assets[number]}")`);
  }

  /** No custom element is defined here, and the reader's colour scheme, pointer and focus are not the test's. */
  sheet(index, media = "") {
    const key = `${index} ${media}`;
    const scheme = (text) => text.replace(/\(\s*prefers-color-scheme\s*:\s*(\w+)\s*\)/g, (_, name) => ((name === "dark") === this.dark ? "(min-width: 0)" : "(max-width: 0)"));
    if (!this.sheets.has(key)) {
      this.sheets.set(key, new this.page.defaultView.CSSStyleSheet({ media: scheme(media) }));
      const css = scheme(this.pages.nodes[index]).replace(/(?<!\\):defined\b/g, ":nth-child(n)");
      this.sheets.get(key).replaceSync(this.withAssets(css.replace(USER_STATE, "[data-user-state-$1]")));
    }
    return this.sheets.get(key);
  }

  fillRoot(root, [, , children, state], depth) {
    const sheets = [this.focusRing];
    for (const child of children) this.add(root, child, sheets, depth);
    root.adoptedStyleSheets = [...sheets, ...(state?.styles ?? []).map((one) => this.sheet(one))];
  }

  add(parent, index, sheets, depth) {
    const node = this.pages.nodes[index];
    if (typeof node === "string") return attempt(() => parent.append(node));
    if (depth > DEEPEST_NODE) return null;
    const [name, attributes, children, state = {}] = node;
    if (name === "#shadow") return attempt(() => this.fillRoot(parent.attachShadow({ mode: "open" }), node, depth + 1));
    const [tag, space] = name.split(" ").reverse();
    const element = attempt(() => this.page.createElementNS(NAMESPACES[space] ?? XHTML, tag)) ?? this.page.createElementNS(XHTML, "span");
    for (const [key, value] of Object.entries(attributes)) attempt(() => this.setAttribute(element, tag, key, value));
    for (const one of state.styles ?? []) sheets.push(this.sheet(one, attributes.media));
    for (const child of children) this.add(element, child, sheets, depth + 1);
    attempt(() => this.restore(element, tag, state));
    return attempt(() => Node.prototype.appendChild.call(parent, element));
  }

  setAttribute(element, tag, name, value) {
    if (name === "style") element.style.cssText = this.withAssets(value);
    else if (isLive(tag, name, value)) element.setAttribute(`data-captured-${name.replace(":", "-")}`, value);
    else if (name === "xlink:href") element.setAttributeNS("http://www.w3.org/1999/xlink", name, unreachable(value));
    else element.setAttribute(name, name === "href" ? unreachable(value) : value);
  }

  restore(element, tag, state) {
    const picture = this.pages.assets?.[state.asset];
    if (state.target) this.targets.push([element, state.target]);
    if (state.left || state.top) this.scrolled.push([element, state]);
    if (state.hover) this.afterwards.push(() => markAround(element, "hover"));
    if (state.focus) this.afterwards.push(() => markFocus(element, state.focus));
    if (state.layer === "popover") this.afterwards.push(() => element.showPopover());
    if (state.layer === "modal") this.afterwards.push(() => (element.removeAttribute("open"), element.showModal()));
    if ("value" in state) element.value = state.value;
    if ("checked" in state) Object.assign(element, { checked: state.checked === true, indeterminate: state.checked === "mixed" });
    if ("selected" in state) {
      element.selectedIndex = -1;
      for (const index of state.selected.split(",")) if (element.options[index]) element.options[index].selected = true;
    }
    if (tag === "canvas") drawCanvas(element, state.box, picture);
    else if (picture) element.setAttribute({ video: "poster", image: "href" }[tag] ?? "src", picture);
    if (picture && tag === "img") this.loads.push(element.decode());
    if (this.pages.nodes[state.icon]) this.placeIcon(element, state.icon);
    if (tag === "iframe" || tag === "frame") this.nest(element, state.frame);
  }

  /** It came from another file. */
  placeIcon(use, index) {
    const holder = this.page.createElementNS(NAMESPACES.svg, "defs");
    const icon = this.add(holder, index, [], DEEPEST_NODE - 20);
    this.afterwards.push(() => use.closest("svg").append(holder));
    use.setAttribute("href", `#${(icon.id = `captured-icon-${this.icons++}`)}`);
  }

  nest(frame, root) {
    if (root === undefined) return;
    prepareFrame(frame, this.pages.nodes[root]);
    const fill = async () => (await hasLoaded(frame)) && this.inner.push(...(await fillFrame(frame, this.pages, root)));
    this.afterwards.push(() => this.loads.push(fill()));
  }
}

const holderOf = (element) => element.assignedSlot ?? element.parentElement ?? element.parentNode?.host;

function markAround(element, state) {
  for (let one = element; one; one = holderOf(one)) one.setAttribute(`data-user-state-${state}`, "");
}

function markFocus(element, how) {
  markAround(element, "focus-within");
  for (let one = element; one; one = one.getRootNode().host) one.setAttribute("data-user-state-focus", "");
  if (how === "visible") element.setAttribute("data-user-state-focus-visible", "");
}

/** Where scripts are off, a canvas is no picture, unless a style makes it one. */
function drawCanvas(canvas, box, picture) {
  const [width, height] = box ?? [canvas.width, canvas.height];
  const content = picture ? `url("${picture}")` : "linear-gradient(#8882, #8882)";
  Object.assign(canvas.style, { content, width: `${width}px`, height: `${height}px` });
}

/** Unlike scrollIntoView, it leaves the report itself where it is. */
function scrollToTarget(target) {
  const page = target.ownerDocument;
  for (let one = target; (one = holderOf(one)); ) {
    const [box, isPage] = [target.getBoundingClientRect(), one === page.scrollingElement];
    const { top, bottom } = isPage ? { top: 0, bottom: page.defaultView.innerHeight } : one.getBoundingClientRect();
    if (box.height && (box.bottom <= top || box.top >= bottom)) one.scrollBy({ top: box.top - (top + bottom) / 2, behavior: "instant" });
  }
}

/** Resolves to the targets, each with the point of its click or `true`, once all is in its place. */
async function fillFrame(frame, pages, root) {
  const [page, node] = [frame.contentDocument, pages.nodes[root]];
  const drawing = new Redrawing(pages, page, Boolean(node[3]?.dark));
  for (const type of ["click", "auxclick", "submit", "dragstart"]) page.addEventListener(type, (event) => event.preventDefault(), true);
  page.replaceChildren();
  drawing.fillRoot(page, node, 0);
  const focused = document.activeElement;
  drawing.afterwards.forEach(attempt);
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true }); // a dialog takes it
  const settle = () => {
    for (const animation of page.getAnimations()) attempt(() => animation.finish());
    for (const [box, { left = 0, top = 0 } = {}] of [...drawing.scrolled, [page.defaultView, node[3]]]) attempt(() => box.scrollTo({ left, top, behavior: "instant" }));
  };
  settle();
  await Promise.allSettled([...drawing.loads, page.fonts.ready]);
  settle();
  const [target, point] = drawing.targets[0] ?? [];
  if (target && !point.length) attempt(() => scrollToTarget(target));
  return [...drawing.targets, ...drawing.inner];
}

/** An iframe of the view's own size. `drawn(document, target, { point, others })` is called once it is attached and filled. */
export function drawView(pages, index, drawn) {
  const { width, height, root = 0 } = pages.views[index];
  const load = async () => {
    const page = frame.contentDocument;
    const [[target = null, point] = [], ...others] = page ? await fillFrame(frame, pages, root) : [];
    if (page && page === frame.contentDocument) drawn?.(page, target, { point: point?.length ? point : null, others: others.map(([one]) => one) });
  };
  const frame = hWith("iframe", { title: "Captured page", width, height, load });
  prepareFrame(frame, pages.nodes[root]);
  return frame;
}
