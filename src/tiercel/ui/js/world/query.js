// From a locator's steps to the elements that it matches now.

import { checkRole, descriptionOf, isHiddenFromAria, isInert, labelledUnder, labelsOf, levelOf } from "./aria.js";
import { mayHaveRole, nameOf, referenced, roleOf } from "./aria.js";
import { selectCss } from "./css.js";
import { Refusal, checkedState, describe, innermost, isEnabled, isVisible, selectAll, textOf } from "./dom.js";
import { checkStates } from "./snapshot.js";
import { hasTextRun, matcher } from "./texts.js";

/** The innermost elements with this text. */
function byText(scope, { match, likePlaywright }) {
  const cache = new Map();
  const matches = matcher(match, likePlaywright);
  const mayHold = match.pattern === undefined ? matcher({ text: match.text }) : () => true;
  const holds = (element) => textOf(element, cache) && mayHold(textOf(element, cache));
  return innermost(scope, (element) => matches(textOf(element, cache)), holds);
}

function byOwnText(scope, { match }) {
  const [matches, cache] = [matcher(match), new Map()];
  const candidates = [...(scope === document ? [] : [scope]), ...selectAll(scope, "*")];
  return candidates.filter((element) => hasTextRun(element, matches, cache));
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

function byRole(scope, { role, name, description, states, withHidden, likePlaywright }, labels) {
  checkRole(role);
  if (likePlaywright) checkStates(role, states);
  const caches = { hidden: new Map(), labels, withHidden };
  const [named, described] = [name && matcher(name), description && matcher(description)];
  const wanted = Object.entries(states);
  return selectAll(scope, mayHaveRole(role)).filter(
    (element) =>
      roleOf(element) === role &&
      wanted.every(([state, value]) => ROLE_STATES[state](element, likePlaywright) === value) &&
      (!named || named(nameOf(element, caches))) &&
      (!described || described(descriptionOf(element, caches))) &&
      (withHidden || (!isHiddenFromAria(element, caches.hidden) && (likePlaywright || !isInert(element)))),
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

function byLabel(scope, { match, likePlaywright }, labels) {
  const [matches, textsOf] = [matcher(match, likePlaywright), labelTexts(labels)];
  return labelledUnder(scope, labels).filter((element) => textsOf(element).some(matches));
}

function byAttribute(scope, { name, match, likePlaywright }) {
  const asWritten = (found) => (match.exact ? found === match.text : found.toLowerCase().includes(match.text.toLowerCase()));
  const matches = likePlaywright && match.pattern === undefined ? asWritten : matcher(match, likePlaywright);
  return selectAll(scope, `[${CSS.escape(name)}]`).filter((element) => matches(element.getAttribute(name)));
}

function byXpath(scope, { selector }) {
  const path = scope !== document && selector.startsWith("/") ? `.${selector}` : selector;
  const refusal = () => new Refusal(`${JSON.stringify(selector)} is not an XPath that selects elements`);
  let result;
  try {
    result = document.evaluate(path, scope, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  } catch {
    throw refusal();
  }
  const nodes = Array.from({ length: result.snapshotLength }, (_, index) => result.snapshotItem(index));
  const elements = nodes.filter((node) => node instanceof Element);
  if (!elements.length && nodes.some((node) => node !== document)) throw refusal();
  return elements;
}

export const SEARCHES = {
  attribute: byAttribute,
  css: (scope, { selector, likePlaywright }) => selectCss(scope, selector, likePlaywright),
  label: byLabel,
  ownText: byOwnText,
  role: byRole,
  text: byText,
  within: (scope, { steps }, labels) => resolve(steps, scope, labels),
  xpath: byXpath,
};

const inPageOrder = (one, other) => (one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1);

const REFINEMENTS = {
  and(elements, { steps }, scope, labels) {
    const others = new Set(resolve(steps, scope, labels));
    return elements.filter((element) => others.has(element));
  },
  has: (elements, { steps, wanted }, _, labels) => elements.filter((one) => resolve(steps, one, labels).length > 0 === wanted),
  hasText(elements, { match, wanted, likePlaywright }) {
    const [matches, cache] = [matcher(match, likePlaywright), new Map()];
    return elements.filter((element) => matches(textOf(element, cache)) === wanted);
  },
  nth: (elements, { index }) => [elements.at(index)].filter(Boolean),
  or: (elements, { steps }, scope, labels) => [...new Set([...elements, ...resolve(steps, scope, labels)])].sort(inPageOrder),
  visible: (elements, { wanted }) => elements.filter((element) => isVisible(element) === wanted),
};

function follow(step, elements, scope, labels) {
  const search = SEARCHES[step.kind];
  if (!search) return REFINEMENTS[step.kind](elements, step, scope, labels);
  if (elements.length === 1) return search(elements[0], step, labels);
  return [...new Set(elements.flatMap((element) => search(element, step, labels)))];
}

export const lastResolved = { steps: null, elements: [] };

/** `labels` is shared by all scopes, or each row of a table would read the labels of the whole page. */
export function resolve(steps, scope = document, labels = new Map()) {
  if (scope === document && ["nth", "visible"].includes(steps[0]?.kind)) throw new Refusal(`${steps[0].kind}= needs a selector before it`);
  let elements = [scope];
  for (const step of steps) {
    if (scope === document && (step.steps || !elements.length)) refuseIfInvalid(step);
    elements = follow(step, elements, scope, labels);
  }
  if (scope === document) Object.assign(lastResolved, { steps, elements });
  return elements;
}

/** With nothing to look in, a mistake would go unseen. So the step is tried on an empty element. */
function refuseIfInvalid(step) {
  if (step.steps) step.steps.forEach(refuseIfInvalid);
  else follow(step, [document.createElement("div")], document, new Map());
}

export class Ambiguity extends Refusal {}

/** The one element, or undefined. Two are an error: a guess between them could pass for the wrong reason. */
export function resolveOne(steps) {
  const elements = resolve(steps);
  if (elements.length < 2) return elements[0];
  const lines = elements.slice(0, 10).map((element, index) => `\n  ${index + 1}. ${describe(element, true)}`);
  const more = elements.length > 10 ? "\n  ..." : "";
  const hint = "\nNarrow it with exact=True or .filter(), or choose with .first or .nth()";
  throw new Ambiguity(`it matches ${elements.length} elements, and must match one (a strict mode violation):${lines.join("")}${more}${hint}`);
}
