// The view, kept in the address after its "#": it can be linked to, and survives Back, Forward and a reload.

import { hWith } from "./dom.js";

/** The names that say how the checks are listed. All others say what is open. */
const FILTERS = ["search", "only", "in", "order"];
const PLACE = ["layer", "check", "nth"];

const addressWatchers = new Set();
const readAddress = () => new URLSearchParams(location.hash.slice(1));
let addressNow = readAddress();
let lastBurst;

export const addressed = (name) => addressNow.get(name) ?? "";
/** Call `watcher` after Back, Forward, or a link within the report, with `{ isLink, placeBefore }`. */
export const watchAddress = (watcher) => addressWatchers.add(watcher);

/** A place is `{ layer }` or `{ layer, check }`, with `nth` among checks of the same name. */
export const addressedPlace = () => Object.fromEntries(PLACE.map((name) => [name, addressed(name)]));
export const isSamePlace = (one, other) => PLACE.every((name) => (one[name] ?? "") === (other[name] ?? ""));
export const isAt = (place) => isSamePlace(place, addressedPlace());

const encoded = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, one]) => (one ?? "") !== ""));

// The page scrolls to a place by itself. The browser's old position is from when other rows were open.
const claimScrolling = () => (history.scrollRestoration = addressed("layer") ? "manual" : "auto");
claimScrolling();

function setAddress(values, replace) {
  const next = encoded(values);
  if (String(next) === String(addressNow)) return;
  addressNow = next;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
    claimScrolling();
  } catch {
    // Safari refuses more than 100 changes in 10 seconds. The next one catches up.
  }
}

function travel(change, isLink) {
  const placeBefore = addressedPlace();
  change();
  lastBurst = undefined;
  for (const watcher of addressWatchers) watcher({ isLink, placeBefore });
}

addEventListener("popstate", () => travel(() => (addressNow = readAddress()), false));

/** Record a change that the page has made. Changes in a row of the same `burst` are one step for Back. */
export function recordInAddress(changes, { replace = false, burst } = {}) {
  const isSameBurst = burst !== undefined && burst === lastBurst;
  setAddress({ ...Object.fromEntries(addressNow), ...changes }, replace || isSameBurst);
  lastBurst = burst;
}

/** The changes that leave the open place for this one, and keep the filters. */
export function moveTo(place) {
  const left = [...addressNow.keys()].filter((name) => !FILTERS.includes(name));
  return { ...Object.fromEntries(left.map((name) => [name, ""])), ...place };
}

/** Make the address follow a disclosure that the user opens or closes. */
export function addressable(details, place) {
  details.firstChild.addEventListener("click", () => {
    if (!details.open || isAt(place)) recordInAddress(moveTo(details.open ? {} : place));
  });
  return details;
}

/** A link to another view of this report. `view` is the whole address. */
export function linkTo(spec, view, ...children) {
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    travel(() => setAddress(view, false), true);
  };
  return hWith(spec, { href: `#${encoded(view)}`, click }, children);
}

/**
 * One value that a view inside a check keeps in the address, such as the selected step.
 * `get()` is "" unless the address names this check. `set(value)` names it.
 */
export function viewState(check, name) {
  const isHere = () => isAt(check.place);
  const get = () => (isHere() ? addressed(name) : "");
  const set = (value) =>
    recordInAddress({ ...(!isHere() && moveTo(check.place)), [name]: value }, { replace: isHere() });
  return { get, set, watch: (watcher) => watchAddress(() => isHere() && watcher(get())) };
}
