// From a locator's steps to the elements that it matches now.

import { ROLES, isHiddenFromAria, labelsOf, levelOf, mayHaveRole, nameOf, referenced, roleOf } from "./aria.js";
import { selectCss } from "./css.js";
import { Refusal, checkedState, describe, isEnabled, isVisible, selectAll, shadowOf, squeeze, textOf } from "./dom.js";

function matcher({ text, exact, pattern, flags }) {
  if (pattern !== undefined) {
    const expression = compile(pattern, flags);
    return (found) => expression.test(squeeze(found));
  }
  const wanted = squeeze(text);
  const lower = wanted.toLowerCase();
  return exact ? (found) => squeeze(found) === wanted : (found) => squeeze(found).toLowerCase().includes(lower);
}

function compile(pattern, flags) {
  try {
    return new RegExp(pattern, flags);
  } catch (error) {
    throw new Refusal(`the page cannot use this pattern: ${error.message}`);
  }
}

/** The innermost elements with this text. */
function byText(scope, { match }) {
  const cache = new Map();
  const matches = matcher(match);
  const mayHold = match.pattern === undefined ? matcher({ text: match.text }) : () => true;
  const found = [];
  const visit = (element) => {
    const text = textOf(element, cache);
    if (!text || !mayHold(text)) return false;
    let inChild = false;
    for (const parent of [element, shadowOf(element)]) {
      for (let child = parent?.firstElementChild; child; child = child.nextElementSibling) {
        inChild = visit(child) || inChild;
      }
    }
    if (inChild) return true;
    return matches(text) && found.push(element) > 0;
  };
  const top = scope === document ? document.documentElement : scope;
  if (top) visit(top);
  return found;
}

const ariaFlag = (element, name) => ({ true: true, false: false, mixed: "mixed" })[element.getAttribute(name)];
const ROLE_STATES = {
  checked: checkedState,
  disabled: (element) => !isEnabled(element),
  expanded: (element) => (element.localName === "details" ? element.open : ariaFlag(element, "aria-expanded")),
  level: levelOf,
  pressed: (element) => ariaFlag(element, "aria-pressed") ?? false,
  selected: (element) => element.selected ?? ariaFlag(element, "aria-selected") ?? false,
};

function byRole(scope, { role, name, states, withHidden }, labels) {
  if (!ROLES.has(role)) throw new Refusal(`"${role}" is not an ARIA role, such as button, link, textbox or heading`);
  const caches = { hidden: new Map(), labels, withHidden };
  const named = name && matcher(name);
  const wanted = Object.entries(states);
  return selectAll(scope, mayHaveRole(role)).filter(
    (element) =>
      roleOf(element) === role &&
      wanted.every(([state, value]) => ROLE_STATES[state](element) === value) &&
      (!named || named(nameOf(element, caches))) &&
      (withHidden || !isHiddenFromAria(element, caches.hidden)),
  );
}

/** Gives an element's labels as text. It is valid for one pass over the page. */
export function labelTexts(labels = new Map()) {
  const texts = new Map();
  return (element) => {
    const sources = referenced(element, "aria-labelledby");
    const said = element.getAttribute("aria-label");
    if (!sources.length && said?.trim()) return [said];
    return (sources.length ? sources : labelsOf(element, labels)).map((one) => textOf(one, texts));
  };
}

function byLabel(scope, { match }, labels) {
  const [matches, textsOf] = [matcher(match), labelTexts(labels)];
  const candidates = "[aria-label], [aria-labelledby], button, input, meter, output, progress, select, textarea";
  return selectAll(scope, candidates).filter((element) => textsOf(element).some(matches));
}

function byAttribute(scope, { name, match }) {
  const matches = matcher(match);
  return selectAll(scope, `[${CSS.escape(name)}]`).filter((element) => matches(element.getAttribute(name)));
}

function byXpath(scope, { selector }) {
  const path = scope !== document && selector.startsWith("/") ? `.${selector}` : selector;
  try {
    const result = document.evaluate(path, scope, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    const nodes = Array.from({ length: result.snapshotLength }, (_, index) => result.snapshotItem(index));
    return nodes.filter((node) => node.nodeType === Node.ELEMENT_NODE);
  } catch {
    throw new Refusal(`${JSON.stringify(selector)} is not an XPath that selects elements`);
  }
}

export const SEARCHES = {
  attribute: byAttribute,
  css: (scope, { selector }) => selectCss(scope, selector),
  label: byLabel,
  role: byRole,
  text: byText,
  xpath: byXpath,
};

const inPageOrder = (one, other) => (one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1);

const REFINEMENTS = {
  and(elements, { steps }, scope, labels) {
    const others = new Set(resolve(steps, scope, labels));
    return elements.filter((element) => others.has(element));
  },
  has: (elements, { steps, wanted }, _, labels) => elements.filter((one) => resolve(steps, one, labels).length > 0 === wanted),
  hasText(elements, { match, wanted }) {
    const [matches, cache] = [matcher(match), new Map()];
    return elements.filter((element) => matches(textOf(element, cache)) === wanted);
  },
  nth: (elements, { index }) => [elements.at(index)].filter(Boolean),
  or: (elements, { steps }, scope, labels) => [...new Set([...elements, ...resolve(steps, scope, labels)])].sort(inPageOrder),
  visible: (elements, { wanted }) => elements.filter((element) => isVisible(element) === wanted),
};

/** `labels` is shared by all scopes, or each row of a table would read the labels of the whole page. */
export function resolve(steps, scope = document, labels = new Map()) {
  let elements = [scope];
  for (const step of steps) {
    const search = SEARCHES[step.kind];
    if (!search) elements = REFINEMENTS[step.kind](elements, step, scope, labels);
    else if (elements.length === 1) elements = search(elements[0], step, labels);
    else elements = [...new Set(elements.flatMap((element) => search(element, step, labels)))];
  }
  return elements;
}

/** The one element, or undefined. Two are an error: a guess between them could pass for the wrong reason. */
export function resolveOne(steps) {
  const elements = resolve(steps);
  if (elements.length < 2) return elements[0];
  const lines = elements.slice(0, 10).map((element, index) => `\n  ${index + 1}. ${describe(element, true)}`);
  const more = elements.length > 10 ? "\n  ..." : "";
  const hint = "\nNarrow it with exact=True or .filter(), or choose with .first or .nth()";
  throw new Refusal(`it matches ${elements.length} elements, and must match one:${lines.join("")}${more}${hint}`);
}
