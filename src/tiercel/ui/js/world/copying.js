// One copy of the document with its undo log, as trace/page_history.py reads it.

import { parentOf, report, rootsUnder, shadowOf } from "./dom.js";
import { STATEFUL, listenForStates, liveRoots, passwordFields, sampleScroll, sampleStates, startRecording, tape, wallClock } from "./recording.js";
import { queuedTasks } from "./waiting.js";

const MOST_NODES = 150_000;
const LONGEST_STRING = 2_000_000;
const MOST_MARKUP = 4_000_000;
const BEYOND_MARKUP = `${STATEFUL}, img, link, style, iframe, frame, meta, script, noscript, template`;
const MOST_PIXELS = 16_000_000;
const TOKEN_NAME = /csrf|xsrf|token|nonce|secret|passw/i;
const PREFIXES = { "http://www.w3.org/2000/svg": "svg ", "http://www.w3.org/1998/Math/MathML": "math " };

/** The attribute that holds this element's secret, if it has one. */
function secretAttribute(element, tag = element.localName) {
  if (tag === "meta") return TOKEN_NAME.test(`${element.name} ${element.getAttribute("property")}`) && "content";
  if (tag !== "input") return false;
  const isSecret = passwordFields.has(element) || /^(password|hidden)$/.test(element.type) || /password/.test(element.autocomplete);
  return isSecret && "value";
}

function rulesOf(sheet) {
  try {
    return Array.from(sheet.cssRules, (rule) => rule.cssText).join("\n");
  } catch {
    return "";
  }
}

/** Its text is the better copy, unless a script has added rules or removed some. */
function isRewritten(style, isFinal) {
  const text = style.textContent;
  if (!text.trim()) return true;
  if (!isFinal || text.includes("@import")) return false;
  const written = new CSSStyleSheet();
  written.replaceSync(text);
  return written.cssRules.length !== style.sheet.cssRules.length;
}

function indexAmongFrames(inner, outer) {
  for (let index = 0; inner && index < outer.length; index++) if (outer[index] === inner) return index;
  return -1;
}

class PageCopy {
  ids = new Map();
  queue = [];
  sheets = new Map();
  secrets = new Set();
  opened = new Set();
  pixels = 0;

  /** Only the `isFinal` copy, of a test that has failed, may be slow. */
  constructor(isFinal) {
    this.isFinal = isFinal;
    this.markupLeft = isFinal ? 0 : MOST_MARKUP;
  }

  /** What these nodes are in cannot be written as markup, where nothing has an id. */
  openAround(nodes) {
    for (let one of nodes) while ((one = one.host ?? parentOf(one)) && !this.opened.has(one)) this.opened.add(one);
  }

  /** The browser writes a subtree many times as fast as we can. Unlike HTML, XML keeps any tree's shape. */
  markup(element) {
    if (this.markupLeft <= 0 || this.opened.has(element) || tape.states.has(element)) return null;
    if (element.matches(BEYOND_MARKUP) || element.querySelector(BEYOND_MARKUP)) return null;
    const xml = (this.serializer ??= new XMLSerializer()).serializeToString(element);
    return (this.markupLeft -= xml.length) > 0 ? { xml } : null;
  }

  idOf(node) {
    let id = this.ids.get(node);
    if (id === undefined) this.ids.set(node, (id = this.queue.push(node) - 1));
    return id;
  }

  hide(element, value) {
    const isToken = element.type === "hidden" || element.localName === "meta";
    if (value?.length >= 8 && (!isToken || TOKEN_NAME.test(element.name))) this.secrets.add(value);
    return value && "***";
  }

  sheetOf(sheet) {
    if (!this.sheets.has(sheet)) this.sheets.set(sheet, [this.sheets.size, rulesOf(sheet)]);
    return this.sheets.get(sheet)[0];
  }

  picture(canvas) {
    const box = [canvas.clientWidth, canvas.clientHeight];
    try {
      const fits = (this.pixels += canvas.width * canvas.height) <= MOST_PIXELS;
      return { box, source: fits ? canvas.toDataURL("image/webp", 0.8) : null };
    } catch {
      return { box }; // it has drawn another origin's image
    }
  }

  extras(element, tag) {
    switch (tag) {
      case "img":
        return { source: element.currentSrc };
      case "link":
        return element.sheet && { source: element.sheet.href, off: element.sheet.disabled };
      case "style":
        return element.sheet && { off: element.sheet.disabled, sheets: isRewritten(element, this.isFinal) ? [this.sheetOf(element.sheet)] : null };
      case "iframe":
      case "frame":
        return { index: indexAmongFrames(element.contentWindow, window) };
      case "canvas":
        return this.isFinal && element.isConnected && this.picture(element);
    }
  }

  childrenOf(node) {
    const children = [];
    for (let child = node.firstChild; child && this.queue.length < MOST_NODES; child = child.nextSibling) children.push(this.idOf(child));
    return children;
  }

  element(element) {
    const tag = element.localName;
    const [attributes, state] = [{}, { ...tape.states.get(element), ...this.extras(element, tag) }];
    for (const name of Element.prototype.getAttributeNames.call(element)) attributes[name] = element.getAttribute(name) ?? "";
    const secret = secretAttribute(element, tag);
    if (secret && attributes[secret]) attributes[secret] = this.hide(element, attributes[secret]);
    if (secret && state.value) state.value = this.hide(element, state.value);
    const children = tag === "script" || (tag === "noscript" && !element.firstElementChild) ? [] : this.childrenOf(element);
    const root = shadowOf(element);
    if (root) state.shadow = this.idOf(root);
    return [(element instanceof HTMLElement ? "" : (PREFIXES[element.namespaceURI] ?? "")) + tag, attributes, children, state];
  }

  node(node) {
    const type = node.nodeType;
    if (type === Node.TEXT_NODE) return node.data;
    if (type === Node.ELEMENT_NODE) return this.markup(node) ?? this.element(node);
    if (!node.adoptedStyleSheets) return null;
    const sheets = node.adoptedStyleSheets.filter((one) => !one.disabled).map((one) => this.sheetOf(one));
    return [node === document ? "#document" : "#shadow", {}, this.childrenOf(node), { ...tape.states.get(node), sheets }];
  }

  change(at, record) {
    const { type, target, oldValue: old } = record;
    const [id, ids] = [this.idOf(target), (nodes) => Array.from(nodes, (one) => this.idOf(one))];
    if (type === "characterData") return ["text", at, id, old];
    if (type === "state") return [type, at, id, record.key, record.key === "value" && secretAttribute(target) ? this.hide(target, old) : old];
    if (type === "attributes") {
      const name = record.attributeName;
      return ["attribute", at, id, record.attributeNamespace?.endsWith("xlink") ? `xlink:${name}` : name, secretAttribute(target) === name ? this.hide(target, old) : old];
    }
    if (target.localName === "script") return ["children", at, id, [], [], null];
    return ["children", at, id, ids(record.addedNodes), ids(record.removedNodes), record.previousSibling && this.idOf(record.previousSibling)];
  }
}

function withoutLongStrings(data) {
  const text = JSON.stringify(data);
  if (text.length < LONGEST_STRING) return text;
  return JSON.stringify(data, (key, value) => (typeof value === "string" && key !== "xml" && value.length > LONGEST_STRING ? "" : value));
}

let firstBase;
let handedOver = -1;
let dismissedAfter = null; // the latest step, when the driver was about to make the document go

export function copyPage(isFinal) {
  startRecording();
  rootsUnder(document);
  sampleStates(wallClock(), Infinity);
  if (isFinal) sampleScroll([document]);
  handedOver = tape.version; // or a poorer copy would replace this one
  const copy = new PageCopy(isFinal);
  copy.idOf(document);
  const changes = tape.batches.flatMap(({ at, records }) => records.map((one) => copy.change(at, one)));
  const marks = tape.marks.map((one) => ({ ...one, targets: one.targets.map((target) => copy.idOf(target)) }));
  copy.openAround([...copy.queue, ...liveRoots()]);
  const nodes = [];
  while (nodes.length < copy.queue.length) nodes.push(copy.node(copy.queue[nodes.length]));
  return withoutLongStrings({
    nodes, changes, marks,
    secrets: [...copy.secrets], // the same value may be elsewhere too, as in the field that shows a password
    sheets: Array.from(copy.sheets.values(), ([, text]) => text),
    url: location.href,
    base: firstBase ?? document.baseURI,
    index: indexAmongFrames(window, parent),
    quirks: document.compatMode === "BackCompat",
    dark: matchMedia("(prefers-color-scheme: dark)").matches,
    partial: nodes.length >= MOST_NODES,
    why: isFinal ? "failure" : dismissedAfter === tape.marks.at(-1) ? "test" : "page",
    born: tape.born,
    cut: tape.cutAt,
    now: wallClock(),
  });
}

/** The document may be about to go. */
function announceLeaving() {
  if (!tape.isOn || (location.href === "about:blank" && !document.body?.firstChild)) return;
  sampleStates();
  if (handedOver === tape.version) return;
  report({ kind: "left", copy: copyPage(false) });
}

export function handOver() {
  dismissedAfter = tape.marks.at(-1);
  announceLeaving();
}

function onParsed() {
  firstBase ??= document.baseURI;
  startRecording(); // any earlier, each node that is parsed would be a change
}

// What `pagehide` reports is lost if the next document has another process. So the copy is made while that one is being fetched.
function onNavigate({ destination }) {
  if (destination.sameDocument) return;
  // On a busy machine, another site's page can arrive before this process has run its tasks.
  if (!destination.url.startsWith(`${location.origin}/`)) announceLeaving();
  queuedTasks().then(announceLeaving);
}

export function recordDocument() {
  if (document.readyState === "loading") document.addEventListener("readystatechange", onParsed, { once: true });
  else onParsed();
  listenForStates(document);
  for (const type of ["pagehide", "tiercel:closing"]) addEventListener(type, announceLeaving, true);
  globalThis.navigation?.addEventListener("navigate", onNavigate);
}
