// The view, kept in the address after its "#": it can be linked to, and survives Back, Forward and a reload.

const readAddress = () => new URLSearchParams(location.hash.slice(1));
const addressWatchers = new Set();
let addressNow = readAddress();

addEventListener("popstate", () => {
  addressNow = readAddress();
  // The list first, which may build a check's views; then those views.
  for (const watcher of addressWatchers) watcher();
});

/** The names that say how the checks are listed. All others say what is open. */
export const FILTERS = ["search", "only", "in", "order"];

export const addressed = (name) => addressNow.get(name) ?? "";
/** Call `watcher` after Back, Forward, or a link within the report. */
export const watchAddress = (watcher) => addressWatchers.add(watcher);

function addressWith(changes) {
  const pairs = Object.entries({ ...Object.fromEntries(addressNow), ...changes });
  return new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""));
}

/** Record a change that the page has made. With `replace`, it is not a step for Back. */
export function recordInAddress(changes, { replace = false } = {}) {
  const next = addressWith(changes);
  if (String(next) === String(addressNow)) return;
  addressNow = next;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
  } catch {
    // Safari refuses more than 100 changes in 10 seconds. The next one catches up.
  }
}

/** Whether the address names this place: `{ layer }`, or `{ layer, check }`. */
export const isAt = (place) => ["layer", "check", "nth"].every((name) => addressed(name) === (place[name] ?? ""));

/** The changes that leave the open place for this one, and keep the filters. */
export function moveTo(place) {
  const left = [...addressNow.keys()].filter((name) => !FILTERS.includes(name));
  return { ...Object.fromEntries(left.map((name) => [name, ""])), ...place };
}

/**
 * One value that a view inside a check keeps in the address, such as the selected step.
 * `get()` is "" unless the address names this check. `set(value)` names it.
 */
export function viewState(check, name) {
  const isHere = () => isAt(check.place);
  const get = () => (isHere() ? addressed(name) : "");
  return {
    get,
    set: (value) => recordInAddress({ ...(!isHere() && moveTo(check.place)), [name]: value }, { replace: isHere() }),
    watch: (watcher) => watchAddress(() => isHere() && watcher(get())),
  };
}
