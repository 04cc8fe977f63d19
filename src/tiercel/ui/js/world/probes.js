// What the driver can ask about a page. The driver, not the page, judges the answers.

import { checkRole, descriptionOf, errorMessageOf, nameOf, roleOf } from "./aria.js";
import { Refusal, checkableIn, checkedState, controlOf, describe, focusedElement, isEditable, isEnabled, isVisible } from "./dom.js";
import { boxOf, renderedTextOf, textOf } from "./dom.js";
import { resolve, resolveOne } from "./query.js";
import { isInHiddenSlot, whyUnseen } from "./sight.js";
import { snapshotOf } from "./snapshot.js";
import { matcher } from "./texts.js";

function field(element, selector, what) {
  const control = controlOf(element);
  if (!control.matches(selector)) throw new Refusal(`${describe(element)} is not ${what}`);
  return control;
}

export function checkedOf(element) {
  const state = checkedState(element) ?? checkedState(controlOf(element)) ?? checkedState(checkableIn(controlOf(element)));
  if (state === undefined) throw new Refusal(`${describe(element)} is not a checkbox, a radio button or a switch`);
  return state;
}

/** Only an observer knows what scrolling boxes and outer frames leave of it. */
function shareInViewport(element) {
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(([{ intersectionRect: part, intersectionRatio: share }]) => {
      observer.disconnect();
      resolve(part.width > 0 && part.height > 0 ? share : 0);
    });
    observer.observe(isVisible(element) ? boxOf(element) : element);
  });
}

/** The matcher of a locator that finds its element by text. */
function soughtText(steps) {
  const search = steps.findLast(({ kind }) => kind !== "nth" && kind !== "visible");
  return /^(text|ownText)$/.test(search?.kind) && matcher(search.match);
}

const OF_ONE = {
  aria: snapshotOf,
  attached: () => true,
  attribute: (element, name) => element.getAttribute(name),
  checked: checkedOf,
  css(element, argument) {
    const [name, pseudo] = argument.split(/(?=::)/);
    if (pseudo && !CSS.supports(`selector(${pseudo})`)) throw new Refusal(`"${pseudo}" is not a pseudo-element`);
    if (!CSS.supports(name, "inherit")) throw new Refusal(`"${name}" is not a CSS property, such as background-color`);
    return getComputedStyle(element, pseudo).getPropertyValue(name);
  },
  description: (element) => descriptionOf(element),
  editable: (element) => isEditable(controlOf(element)),
  empty: (element) => !(element.matches("input, textarea") ? element.value : textOf(element).trim()),
  enabled: isEnabled,
  errorMessage: errorMessageOf,
  focused: (element) => element === focusedElement() || element === element.getRootNode().activeElement,
  html: (element) => element.innerHTML,
  inViewport: shareInViewport,
  innerText: (element) => element.innerText ?? element.textContent,
  name: (element) => nameOf(element),
  renderedText: renderedTextOf,
  role(element, wanted) {
    if (wanted) checkRole(wanted); // a negation would always pass on a misspelt one
    return roleOf(element);
  },
  text: (element) => textOf(element),
  textContent: (element) => element.textContent,
  unseen: (element, _, steps) => whyUnseen(element, soughtText(steps)),
  value: (element) => field(element, "input, textarea, select, output", "an input, a textarea or a select").value,
  values: (element, kind) => [...field(element, kind, `a ${kind}`).selectedOptions].map((option) => option.value),
  visible: (element, _, steps = []) => isVisible(element) && !(soughtText(steps) && isInHiddenSlot(element, soughtText(steps))),
};

const OF_DOCUMENT = {
  content: () => (document.doctype ? `<!DOCTYPE ${document.doctype.name}>` : "") + document.documentElement.outerHTML,
  pageAria: (roles) => snapshotOf(document.body ?? document.documentElement, roles),
  inPassword: () => focusedElement()?.type === "password",
  title: () => document.title,
  url: () => location.href,
};

export function observe({ steps, probe, argument, every }) {
  if (probe in OF_DOCUMENT) return { count: 1, value: OF_DOCUMENT[probe](argument) };
  if (every) {
    const elements = resolve(steps);
    const value = probe === "count" ? elements.length : elements.map((one) => OF_ONE[probe](one, argument));
    return { count: elements.length, value };
  }
  const element = resolveOne(steps);
  if (!element) return { count: 0, value: null };
  const readsValue = probe === "value" || (probe === "attached" && argument === "value");
  const secret = readsValue && controlOf(element).type === "password";
  return { count: 1, value: OF_ONE[probe](element, argument, steps), element: describe(element), secret };
}
