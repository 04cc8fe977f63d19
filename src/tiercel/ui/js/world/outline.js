// The page as an accessibility tree with references. It is a bundle of its own, loaded only when it is asked for.

import { isHiddenFromAria, isInert, levelOf, nameOf, roleOf } from "./aria.js";
import { checkedState, drawnChildren, drawnNodes, focusedElement, isEnabled, lineage, parentOf, squeeze, textOf } from "./dom.js";
import { resolve } from "./query.js";

const MOST_NODES = 20000;
const LONGEST_TEXT = 10000; // far more than is shown, so that the driver sees a whole secret and can mask it
const UNSAID = /^(generic|none|presentation|document|rowgroup|strong|emphasis|code|mark|time|subscript|superscript)$/;
const READ_WHOLE = /^(button|link|heading|option|tab|menuitem|status|alert)$/;
const CLICKABLE = "[onclick], [tabindex]:not([tabindex='-1']), [contenteditable], summary";

const numbers = new WeakMap();
const elements = new Map();

const tidy = (text) => squeeze(text).slice(0, LONGEST_TEXT).toWellFormed();
const isText = (item) => typeof item === "string";

function spokenRole(element) {
  const role = element.matches("iframe, frame") ? "iframe" : roleOf(element);
  return role && !UNSAID.test(role) ? role : "";
}

function statesOf(element, role) {
  const said = (name) => element.getAttribute(`aria-${name}`) === "true";
  const checked = checkedState(element);
  const states = {
    checked: checked === true,
    mixed: checked === "mixed",
    disabled: !isEnabled(element),
    expanded: element.open === true || said("expanded"),
    pressed: said("pressed"),
    selected: element.selected === true || said("selected"),
    invalid: said("invalid"),
    focused: element === focusedElement(),
    [`level=${levelOf(element)}`]: role === "heading",
  };
  return Object.keys(states).filter((state) => states[state]);
}

function valueOf(element, role) {
  if (role === "link") return element.getAttribute("href") ?? "";
  if (!element.matches("input, textarea, progress, meter") || /^(button|checkbox|radio|switch)$/.test(role)) return "";
  return element.type === "password" && element.value ? "***" : `${element.value}`;
}

/** Pieces of text, and nodes. With `inText`, a plain element is part of the sentence around it. */
function gather(element, inText, caches) {
  const style = getComputedStyle(element);
  if (style.display === "none" || element.matches("[aria-hidden=true], script, style, noscript")) return [];
  const shown = !isHiddenFromAria(element, caches.hidden) && !isInert(element);
  const role = spokenRole(element);
  const folded = element.matches("details:not([open])");
  const children = role === "iframe" || element.localName === "textarea" ? [] : drawnChildren(element);
  const speaks = (child) => shown && !folded && child.nodeType === Node.TEXT_NODE;
  const hasText = children.some((child) => speaks(child) && child.data.trim());
  const standsOut = role || element.matches(caches.marked);
  const isNode = shown && (standsOut || (hasText && !inText));
  const isSentence = hasText || READ_WHOLE.test(role) || (inText && !isNode);
  const items = children.flatMap((child) => {
    if (child.nodeType === Node.ELEMENT_NODE) return gather(child, isSentence, caches);
    return speaks(child) ? [child.data] : [];
  });
  const inline = style.display === "inline" && element.localName !== "br";
  const words = items.filter((item) => !isText(item));
  if (shown && words.length > 1 && words.every((item) => item.isWord)) {
    return [{ element, role, items: items.flatMap((item) => item.items ?? item) }]; // one sentence, in spans
  }
  const isWord = inline && !standsOut && style.cursor !== "pointer" && items.every(isText);
  if (isNode) return [{ element, role, items, isWord }];
  return inline ? items : [" ", ...items, " "];
}

/** Each run of text as one piece. */
function joined(items) {
  const runs = [];
  for (const item of items) {
    if (isText(item) && isText(runs.at(-1))) runs[runs.length - 1] += item;
    else runs.push(item);
  }
  return runs.map((run) => (isText(run) ? tidy(run) : run)).filter(Boolean);
}

/** An element keeps its number. New ones count on from `next`, so that no two documents share one. */
function read({ next }) {
  const marked = `${CLICKABLE}, [${CSS.escape(options.testId)}]`;
  const caches = { hidden: new Map(), labels: new Map(), marked };
  const nodes = [];
  const add = (item, depth) => {
    if (nodes.length >= MOST_NODES) return;
    if (isText(item)) return void nodes.push({ depth, text: item });
    const { element, role } = item;
    if (!numbers.has(element)) {
      numbers.set(element, next);
      elements.set(next++, new WeakRef(element));
    }
    const name = tidy(nameOf(element, caches));
    const items = joined(item.items);
    const text = items.length === 1 && isText(items[0]) ? items.pop() : "";
    const about = { states: statesOf(element, role), value: tidy(valueOf(element, role)) };
    nodes.push({ depth, number: numbers.get(element), role, name, text: text === name ? "" : text, ...about });
    for (const child of items) add(child, depth + 1);
  };
  for (const item of document.body ? joined(gather(document.body, false, caches)) : []) add(item, 0);
  return { nodes, next };
}

function alive(number) {
  const element = elements.get(number)?.deref();
  return element?.isConnected ? element : null;
}

/** The first few pieces of text in it, one of which may tell it from its siblings. */
function phrasesOf(element) {
  const speaks = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim();
  const texts = drawnNodes(element).filter((node) => speaks(node) && !parentOf(node).matches("script, style, button, option, textarea"));
  return texts.slice(0, 4).map((node) => tidy(node.data));
}

/** What a locator could say of the element, and of each thing around it that has a role or a test id. */
function traits({ number }) {
  const element = alive(number);
  if (!element) return null;
  const known = (one) => one === element || spokenRole(one) || one.hasAttribute(options.testId);
  return [...lineage(element)].filter(known).map((one) => ({
    role: spokenRole(one),
    name: tidy(nameOf(one)),
    test_id: one.getAttribute(options.testId) ?? "",
    text: one === element ? tidy(textOf(one)) : "",
    phrases: phrasesOf(one),
  }));
}

/** The first candidate that finds the element alone. Failing that, the first that finds it, and where. */
function choose({ number, candidates }) {
  const element = alive(number);
  let shared = null;
  for (const [index, steps] of candidates.entries()) {
    const found = resolve(steps);
    const position = found.indexOf(element);
    if (position === 0 && found.length === 1) return { index, position: null };
    if (position >= 0) shared ??= { index, position };
  }
  return shared;
}

if (globalThis.__tiercelOutline?.document !== document) globalThis.__tiercelOutline = { document, read, traits, choose };
