// How a locator's text is compared with an element's.

import { Refusal, innermost, shadowOf, squeeze, textOf } from "./dom.js";

/** A pattern may match the text as it is written, or, unless `asWritten` is set, with its spacing normalized. */
export function matcher({ text, exact, pattern, flags }, asWritten = false) {
  if (pattern !== undefined) {
    const expression = compile(pattern, flags);
    return (found) => found.search(expression) >= 0 || (!asWritten && squeeze(found).search(expression) >= 0);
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

const isWordless = (element) => element.closest("head, script, style, noscript") !== null;

export const hasText = (element, matches, cache) => matches(textOf(element, cache)) && !isWordless(element);

/** Whether it has the text, and nothing inside it has all of it. */
export function hasTextItself(element, matches, cache) {
  const test = (one) => hasText(one, matches, cache);
  return element.localName !== "slot" && test(element) && innermost(element, test)[0] === element;
}

/** Whether some run of text between its child elements matches, such as the caption beside an icon. */
export function hasTextRun(element, matches, cache) {
  const runs = [element.localName === "input" ? textOf(element, cache) : ""];
  for (const child of [...element.childNodes, ...(shadowOf(element)?.childNodes ?? [])]) {
    if (child.nodeType === Node.TEXT_NODE) runs[runs.length - 1] += child.data;
    else if (child.nodeType !== Node.COMMENT_NODE && runs.at(-1)) runs.push("");
  }
  return runs.some((run, index) => (run || !index) && matches(run)) && !isWordless(element);
}
