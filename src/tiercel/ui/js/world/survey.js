// What the healer knows of elements. It never has a field's value: memory is committed.

import { labelsOf, referenced } from "./aria.js";
import { SURROUNDINGS, beginning, cut, cutLength, drawnChildren, isVisible, parentOf, selectAll, squeeze, textOf } from "./dom.js";
import { resolve } from "./query.js";

const INTERACTIVE = "a, button, input, select, textarea, summary, [role], [contenteditable]";
const NAMED = "[id], [aria-label], [title], img";
const UNIT = "tr, li, [role=row], form, fieldset, dialog, section, article, nav";
const MOST_CANDIDATES = 20000;
const MOST_NEIGHBOURS = 150;
const MOST_SIBLINGS = 16;
const ENOUGH_AROUND = 60;

let surveyed = [];

const head = (text, length) => beginning(squeeze(text.slice(0, length * 20)), length);

function tail(text, length) {
  const short = squeeze(text.slice(-length * 20));
  if (short.length <= length) return short.toWellFormed();
  return cut(short.slice(-length).replace(/^[!-~]*/, "").trim(), short.slice(-length - SURROUNDINGS));
}

/** With a space between elements, and without what was typed. */
function wordsOf(node, cache) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeType === Node.TEXT_NODE ? node.data : "";
  if (node.isContentEditable || node.matches("textarea, select, script, style, noscript, head")) return "";
  if (!cache.has(node)) {
    const parts = drawnChildren(node).map((child) => wordsOf(child, cache));
    cache.set(node, parts.length ? parts.join(" ") : textOf(node) || (node.localName === "img" ? node.alt : ""));
  }
  return cache.get(node);
}

function* beside(element, direction, cache) {
  for (let node = element[direction], left = MOST_SIBLINGS; node && left; node = node[direction], left--) {
    yield wordsOf(node, cache);
  }
}

/** The words before and after it, out to its row or form: they tell one row's button from the next. */
function wordsAround(element, cache) {
  let [before, after] = ["", ""];
  for (let one = element; one && one !== document.body; one = parentOf(one)) {
    const found = cutLength(before) + cutLength(after);
    if (found >= ENOUGH_AROUND || (found && one.matches(UNIT))) break;
    for (const text of beside(one, "previousSibling", cache)) {
      if (cutLength(before) < ENOUGH_AROUND) before = `${tail(text, ENOUGH_AROUND)} ${before}`.trim();
    }
    for (const text of beside(one, "nextSibling", cache)) {
      if (cutLength(after) < ENOUGH_AROUND) after = `${after} ${head(text, ENOUGH_AROUND)}`.trim();
    }
  }
  return `${before} ${after}`.trim();
}

/** From 1, among the siblings with its tag. */
function rankOf(element, ranks) {
  if (!ranks.has(element)) {
    const counts = new Map();
    for (const one of element.parentNode.children) {
      counts.set(one.localName, (counts.get(one.localName) ?? 0) + 1);
      ranks.set(one, counts.get(one.localName));
    }
  }
  return ranks.get(element);
}

const pathOf = (element, ranks) =>
  element ? `${pathOf(parentOf(element), ranks)}/${element.localName}[${rankOf(element, ranks)}]` : "";

/** A query tells links apart, but may hold a token: so it is only a number here. */
function addressOf(element) {
  const address = (element.getAttribute("href") ?? "").replace(/^javascript:.*|^\w+:\/\/[^/]*/s, "");
  const digest = (text) => [...text].reduce((sum, one) => (sum * 31 + one.codePointAt(0)) % 65521, 0);
  return address.replace(/[?;].*|#.*=.*/s, (query) => `?${digest(query)}`);
}

function portrayer(testId) {
  const [texts, labels, ranks] = [new Map(), new Map(), new Map()];
  const said = (sources) => head(sources.map((one) => wordsOf(one, texts)).join(" "), 100);
  return (element) => {
    const attribute = (name) => head(element.getAttribute(name) ?? "", 100);
    const { x, y, width, height } = element.getBoundingClientRect();
    return {
      tag: element.localName,
      id: attribute("id"),
      test_id: attribute(testId),
      name: attribute("name"),
      cls: attribute("class"),
      href: head(addressOf(element), 200),
      type: element.matches("input, button") ? element.type : "",
      role: attribute("role") || (element.isContentEditable ? "textbox" : ""),
      text: said([element]),
      label: said(labelsOf(element, labels)),
      aria: said(referenced(element, "aria-labelledby")) || attribute("aria-label"),
      placeholder: attribute("placeholder"),
      title: attribute("title"),
      near: wordsAround(element, texts),
      xpath: pathOf(element, ranks),
      box: [x + scrollX, y + scrollY, width, height].map(Math.round),
    };
  };
}

const below = (steps, selector) => [...new Set(resolve(steps).flatMap((scope) => selectAll(scope, selector)))];
const hasOwnText = (element) => [...element.childNodes].some((one) => one.nodeType === Node.TEXT_NODE && one.data.trim());

function candidatesBelow(steps, testId) {
  const marked = `${INTERACTIVE}, ${NAMED}, [${CSS.escape(testId)}]`;
  return below(steps, "*").filter((one) => one.matches(marked) || hasOwnText(one));
}

/** How many match. If one does: that element and, with `around`, those that it could be mistaken for. */
export function sight({ steps, testId, around }) {
  const found = resolve(steps);
  if (!found.length) return { waiting: ["found no element"], absent: true };
  if (found.length > 1) return { value: { count: found.length, elements: "[]" } };
  const [element] = found;
  let others = [];
  if (around) {
    const [cache, isInteractive] = [new Map(), element.matches(INTERACTIVE)];
    const kin = candidatesBelow(steps.slice(0, -1), testId).filter((one) => one.matches(INTERACTIVE) === isInteractive);
    const [at, text] = [kin.indexOf(element), textOf(element, cache)];
    const namesakes = kin.filter((one) => textOf(one, cache) === text).slice(0, MOST_NEIGHBOURS);
    const neighbours = kin.slice(Math.max(at - MOST_NEIGHBOURS, 0), at + MOST_NEIGHBOURS);
    others = [...new Set([...neighbours, ...namesakes])].filter((one) => one !== element && isVisible(one));
  }
  return { value: { count: 1, elements: JSON.stringify([element, ...others].map(portrayer(testId))) } };
}

export const ids = ({ steps }) => ({ value: below(steps, "[id]").map((one) => one.getAttribute("id").toWellFormed()) });

/** Every visible candidate, or false if there are too many to be sure of any. */
export function survey({ steps, testId }) {
  const visible = candidatesBelow(steps, testId).filter(isVisible);
  if (visible.length > MOST_CANDIDATES) return { value: false };
  surveyed = visible.map((one) => new WeakRef(one));
  return { value: JSON.stringify(visible.map(portrayer(testId))) };
}

/** The indexes of those of the last survey that the steps find. */
export function fitting({ steps }) {
  const found = new Set(resolve(steps));
  return { value: surveyed.flatMap((one, index) => (found.has(one.deref()) ? [index] : [])) };
}

const quoted = (text) => `'${text.replace(/['\\]/g, "\\$&").replace(/\n/g, "\\a ")}'`;

/** From the most stable to the most brittle. `named` ones match this element even if its text changes. */
function* selectorsFor(element, testId, isNarrowed) {
  const tag = CSS.escape(element.localName);
  const having = (name, prefix = tag) =>
    element.getAttribute(name) ? [`${prefix}[${CSS.escape(name)}=${quoted(element.getAttribute(name))}]`] : [];
  const idOf = (one) => (/^[a-z_][\w-]*$/i.test(one.getAttribute("id") ?? "") ? [`#${one.getAttribute("id")}`] : []);
  for (const selector of [...having(testId, ""), ...idOf(element)]) yield { selector, named: true };
  if (isNarrowed) yield { selector: tag };
  for (const selector of having("name")) yield { selector, named: true };
  for (const name of ["aria-label", "placeholder"]) yield* having(name).map((selector) => ({ selector }));
  const text = squeeze(textOf(element));
  if (text && text.length <= 60) yield { selector: `text='${text}'`, step: { kind: "text", match: { text, exact: true } } };
  if (!/[?;=]/.test(element.getAttribute("href"))) yield* having("href").map((selector) => ({ selector }));
  for (const name of element.classList) yield { selector: `${tag}.${CSS.escape(name)}` };
  const [path, ranks] = [[], new Map()];
  for (let one = element; one; one = parentOf(one)) {
    if (path.length) yield* idOf(one).map((id) => ({ selector: [id, ...path].join(" > ") }));
    path.unshift(`${CSS.escape(one.localName)}:nth-of-type(${rankOf(one, ranks)})`);
  }
  while (path.length) {
    yield { selector: path.join(" > ") };
    path.shift(); // a scope matches only what lies below it
  }
}

/** A selector that finds this element of the last survey and no other, and is not `unfit`; or null. It keeps `before` and `after`. */
export function selectorOf({ steps, index, testId, unfit, before, after }) {
  const element = surveyed[index]?.deref();
  const names = element?.isConnected ? [...selectorsFor(element, testId, after)] : [];
  // A path may start above the containers, so the last resort is to require both.
  const paths = names.filter(({ selector, step }) => before && !step && selector.includes(" > "));
  for (const { selector: name, step, named } of [...names, ...paths.map((one) => ({ selector: `:is(${one.selector})` }))]) {
    const selector = before + name + after;
    if (unfit.includes(selector) || (step && selector !== name)) continue; // text= does not combine with CSS
    const found = resolve([...steps, step ?? { kind: "css", selector }]);
    if (found.length === 1 && found[0] === element) return { value: { selector, named: Boolean(named) } };
  }
  return { value: null };
}
