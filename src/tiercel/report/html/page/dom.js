// Builds elements. A string always becomes a text node: nothing here parses HTML.

export const VERDICTS = ["failed", "unproven", "skipped", "passed"];

/** `h("p.note", ...children)`. Children may be nested lists; null, false and "" are dropped. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const child of children.flat(Infinity)) {
    if (child !== undefined && child !== null && child !== false && child !== "") element.append(child);
  }
  return element;
}

/** Apart from `h`, so that an object from the report is never taken for attributes. */
export function hWith(spec, attributes, ...children) {
  const element = h(spec, children);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false) element.setAttribute(name, value);
  }
  return element;
}

export const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
export const attachment = (number) => embedded(`file-${number}`);
export const isTroubled = (one) => one.verdict === "failed" || one.verdict === "unproven";
export const firstLine = (text = "") => text.trimStart().slice(0, 400).split("\n")[0];
export const words = (name) => name.replaceAll("_", " ");
export const figure = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
// Only all is 100%.
export const percent = (share) => `${Math.min(Math.round(share * 100), share < 1 ? 99 : 100)}%`;
export const span = (share) => `${Math.max(0, Math.min(1, share)) * 100}%`;
export const moment = (seconds) =>
  new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  if (seconds < 1) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

const tone = (verdict) => (VERDICTS.includes(verdict) ? verdict : "skipped");
/** Each verdict has a shape as well as a colour. */
export const mark = (verdict) =>
  hWith(`span.mark.${tone(verdict)}`, { role: "img", "aria-label": verdict, title: verdict });
export const tag = (text, verdict) => h(`span.tag.${tone(verdict)}`, text);
export const meter = (share) => h("span.meter", hWith("span", { style: { width: span(share) } }));

/** What scrolls must take the focus, or the keyboard could not scroll it. */
export const scroller = (spec, ...children) => hWith(`${spec}.scrolls`, { tabindex: 0 }, children);

export function table(titles, rows) {
  const heading = (title) => hWith("th", { scope: "col" }, title);
  const cell = (content) => h("td", content);
  const body = rows.map((row) => h("tr", row.map(cell)));
  return scroller("div.table", h("table", h("thead", h("tr", titles.map(heading))), h("tbody", body)));
}

/** Names and values, as a list of definitions. */
export const definitions = (spec, pairs) => h(spec, pairs.map(definition));
const definition = ([name, value]) => [h("dt", name), h("dd", value)];

const tile = ([name, value, verdict]) => h(verdict ? `div.${verdict}` : "div", definition([name, value]));
export const tiles = (pairs) => h("dl.tiles", pairs.map(tile));

export const panel = (title, ...children) => h("section.panel", h("h3", title), children);

/** A disclosure whose body is built when it first opens. */
export function folded(spec, summary, build, open = false) {
  const details = h(`details.${spec}`, h("summary", summary));
  const fill = () => details.children.length === 1 && details.append(h("div.body", build()));
  details.reveal = () => {
    details.open = true;
    // A body may show files, which are at the end of the document.
    if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", fill);
    else fill();
  };
  details.addEventListener("toggle", () => details.open && details.reveal());
  if (open) details.reveal();
  return details;
}

/** Commands' fields and files can have any shape. One that a view does not fit is shown plainly. */
export function orElse(view, plain = () => null) {
  try {
    return view();
  } catch {
    return plain();
  }
}

export function command(text) {
  const code = h("code", text);
  const copy = async ({ currentTarget }) => {
    getSelection().selectAllChildren(code);
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    currentTarget.textContent = copied ? "Copied" : "Selected";
  };
  const copier = hWith("button", { type: "button", click: copy, "aria-label": `Copy ${text}` }, "Copy");
  return h("span.command", code, copier);
}
