// What the page has instead of an element that was not found.

import { nameOf } from "./aria.js";
import { describe, isVisible, selectAll, squeeze, textOf } from "./dom.js";
import { labelTexts, resolve } from "./query.js";

const MOST_NAMES = 1000;
const LONGEST_NAME = 100; // a longer one is left out, since a cut could go through a secret
const NOTICES = "dialog, [role=dialog], [role=alertdialog], [role=alert]";
const ANY = { text: "" };

const NAMES = {
  attribute: (find, { name }) => find({ match: ANY }).map((one) => one.getAttribute(name)),
  label: (find) => find({ match: ANY }).flatMap(labelTexts()),
  ownText: (find) => find({ kind: "text", match: ANY }).map((one) => textOf(one)),
  role(find, { name }) {
    const caches = { hidden: new Map(), labels: new Map() };
    return name ? find({ name: null }).map((one) => nameOf(one, caches)) : [];
  },
  text: (find) => find({ match: ANY }).map((one) => textOf(one)),
};

export function explain({ steps }) {
  const at = steps.findIndex((_, index) => !resolve(steps.slice(0, index + 1)).length);
  if (at < 0) return { value: null };
  const step = steps[at];
  const like = (changes) => resolve([...steps.slice(0, at), { ...step, ...changes }]);
  const names = NAMES[step.kind]?.((changes) => like(changes).filter(isVisible).slice(0, MOST_NAMES), step) ?? [];
  const notices = selectAll(document, NOTICES).filter((one) => isVisible(one) && textOf(one).trim());
  return {
    value: {
      step: at,
      hidden: step.kind === "role" ? like({ withHidden: true }).length : 0,
      names: names.map((name) => squeeze(name).toWellFormed()).filter((name) => name && name.length <= LONGEST_NAME),
      notices: notices.slice(-3).map((one) => `the page shows ${describe(one, true)}`),
    },
  };
}
