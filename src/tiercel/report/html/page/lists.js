// Long lists: where they open, how much of them is drawn, and the keys that move through them.

import { figure, hWith, scroller } from "./dom.js";

const ROWS_AT_ONCE = 200;
let optionsNamed = 0;

/** Scroll `box`, and nothing around it, until `row` is in view. */
export function scrollToRow(box, row) {
  const [outer, inner] = [box.getBoundingClientRect(), row.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom)
    box.scrollTop += inner.top - outer.top - Math.max(0, outer.height - inner.height) / 2;
}

/** Once `box` is on the page, scroll it to `row`, or without one to its end. */
export function openedAt(box, row) {
  const observer = new ResizeObserver(() => {
    if (!box.clientHeight) return;
    observer.disconnect();
    if (row) scrollToRow(box, row);
    else box.scrollTop = box.scrollHeight;
  });
  observer.observe(box);
  return box;
}

/** A list that opens at `items[start]`, with the rows around it. Buttons add the earlier and later ones. */
export function longList(spec, items, row, start = 0) {
  let from = Math.max(0, start - ROWS_AT_ONCE / 2);
  let to = Math.min(items.length, from + ROWS_AT_ONCE);
  const rows = (first, last) => items.slice(first, last).map((item, index) => row(item, first + index));
  const label = () => {
    [earlier.hidden, later.hidden] = [from === 0, to === items.length];
    earlier.textContent = `Show earlier (${figure(from)})`;
    later.textContent = `Show later (${figure(items.length - to)})`;
  };
  const adder = (add) => {
    const click = ({ currentTarget }) => {
      add();
      label();
      if (currentTarget.hidden) box.focus({ preventScroll: true });
    };
    return hWith("button.link.extend", { type: "button", click });
  };
  const earlier = adder(() => {
    const last = from;
    earlier.after(...rows((from = Math.max(0, from - ROWS_AT_ONCE)), last));
  });
  const later = adder(() => later.before(...rows(to, (to = Math.min(items.length, to + ROWS_AT_ONCE)))));
  const first = rows(from, to);
  const box = scroller(spec, earlier, first, later);
  label();
  return start > 0 ? openedAt(box, first[start - from]) : box;
}

/** Make `row` the selected one of a listbox or a tree. */
export function markSelected(box, row) {
  box.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
  row.id ||= `option-${++optionsNamed}`;
  row.setAttribute("aria-selected", "true");
  box.setAttribute("aria-activedescendant", row.id);
  scrollToRow(box, row);
}

/** A key handler for such a list. `position()` gives [the selected index, the number of rows]. */
export const listKeys = (position, select, others) => (event) => {
  const [index, count] = position();
  const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -count, End: count };
  if (event.altKey || event.ctrlKey || event.metaKey || !(event.key in moves || event.key in others)) return;
  event.preventDefault();
  if (event.key in others) others[event.key]();
  else if (count) select(Math.max(0, Math.min(count - 1, index + moves[event.key])));
};
