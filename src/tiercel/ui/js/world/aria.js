// Roles and accessible names, after https://w3c.github.io/html-aam/ and https://w3c.github.io/accname/.

import { Refusal, closestDrawn, drawnChildren, drawnIn, selectAll, squeeze } from "./dom.js";

const words = (text) => new Set(text.split(/\s+/));

export const ROLES = words(`alert alertdialog application article banner blockquote button caption cell checkbox
  code columnheader combobox complementary contentinfo definition deletion dialog directory document emphasis
  feed figure form generic grid gridcell group heading img insertion link list listbox listitem log main mark
  marquee math menu menubar menuitem menuitemcheckbox menuitemradio meter navigation none note option paragraph
  presentation progressbar radio radiogroup region row rowgroup rowheader scrollbar search searchbox separator
  slider spinbutton status strong subscript superscript switch tab table tablist tabpanel term textbox time
  timer toolbar tooltip tree treegrid treeitem`);
const NAMED_BY_CONTENT = words(`button cell checkbox columnheader gridcell heading link menuitem menuitemcheckbox
  menuitemradio option radio row rowheader switch tab tooltip treeitem`);
const NEVER_NAMED = words(`caption code definition deletion emphasis generic insertion mark none paragraph
  presentation strong subscript superscript term time`);

/** The tags that can have each role without saying so. `implicitRole` has the conditions. */
const TAGS = {
  article: "article", banner: "header", blockquote: "blockquote", button: "button,input", caption: "caption",
  cell: "td,th", checkbox: "input", code: "code", columnheader: "th", combobox: "select,input",
  complementary: "aside", contentinfo: "footer", definition: "dd", deletion: "del", dialog: "dialog",
  document: "html", emphasis: "em", figure: "figure", form: "form", gridcell: "td,th",
  group: "details,fieldset,optgroup,address", heading: "h1,h2,h3,h4,h5,h6", img: "img,svg", insertion: "ins",
  link: "a,area", list: "ul,ol,menu", listbox: "select,datalist", listitem: "li", main: "main", mark: "mark",
  math: "math", meter: "meter", navigation: "nav", option: "option", paragraph: "p", presentation: "img",
  progressbar: "progress", radio: "input", region: "section", row: "tr", rowgroup: "thead,tbody,tfoot",
  rowheader: "th", search: "search", searchbox: "input", separator: "hr", slider: "input", spinbutton: "input",
  status: "output", strong: "strong", subscript: "sub", superscript: "sup", table: "table", term: "dfn,dt",
  textbox: "textarea,input", time: "time",
};
const ROLE_OF_TAG = new Map(
  Object.entries(TAGS).flatMap(([role, tags]) => tags.split(",").map((tag) => [tag, role])),
);
const ROLE_OF_INPUT = {
  button: "button", checkbox: "checkbox", file: "button", hidden: null, image: "button", number: "spinbutton",
  radio: "radio", range: "slider", reset: "button", search: "searchbox", submit: "button",
};
const SECTIONS = `article, aside, main, nav, section, [role=article], [role=complementary], [role=main],
  [role=navigation], [role=region]`;
const LABELLED = "[aria-label], [aria-labelledby]";
const FOCUSABLE = ":is(a[href], button, input, select, textarea, [tabindex]):not(:disabled)";

export function checkRole(role) {
  if (!ROLES.has(role)) throw new Refusal(`"${role}" is not an ARIA role, such as button, link, textbox or heading`);
}

export const mayHaveRole = (role) => [TAGS[role], `[role~=${role} i]`].filter(Boolean).join(",");

function cellRole(cell) {
  if (cell.localName === "td") return cell.closest("table")?.matches("[role$=grid]") ? "gridcell" : "cell";
  if (cell.scope) return cell.scope.startsWith("row") ? "rowheader" : "columnheader";
  const neighbours = [cell.previousElementSibling, cell.nextElementSibling];
  const besideData = neighbours.some((one) => one?.localName === "td" && (one.textContent.trim() || one.children.length));
  return besideData ? "rowheader" : "columnheader";
}

function implicitRole(element) {
  const tag = element.localName;
  const role = ROLE_OF_TAG.get(tag) ?? null;
  switch (tag) {
    case "a":
    case "area":
      return element.hasAttribute("href") ? role : null;
    case "header":
    case "footer":
      return closestDrawn(element, SECTIONS) ? null : role;
    case "form":
    case "section":
      return element.matches(LABELLED) ? role : null;
    case "img":
      return element.matches(`[alt=""]:not([title], [tabindex], ${LABELLED})`) ? "presentation" : "img";
    case "input":
      if (element.list && /^(text|search|email|tel|url)$/.test(element.type)) return "combobox";
      return element.type in ROLE_OF_INPUT ? ROLE_OF_INPUT[element.type] : "textbox";
    case "select":
      return element.multiple || element.size > 1 ? "listbox" : "combobox";
    case "li":
      return element.parentElement?.matches("[role=none], [role=presentation]") ? null : role;
    case "thead":
    case "tbody":
    case "tfoot":
    case "tr":
    case "td":
    case "th":
      if (element.closest("table")?.matches("[role=none], [role=presentation]")) return null;
      return tag === "td" || tag === "th" ? cellRole(element) : role;
    default:
      return role;
  }
}

export function roleOf(element) {
  const said = element.getAttribute("role")?.toLowerCase().split(/\s+/).find((role) => ROLES.has(role));
  const overruled = (said === "none" || said === "presentation") && element.matches(`${FOCUSABLE}, ${LABELLED}`);
  return said && !overruled ? said : implicitRole(element);
}

/** Whether assistive technology ignores it, even if it is not inert. `cache` is valid for one pass over the page. */
export function isHiddenFromAria(element, cache = new Map()) {
  const style = getComputedStyle(element);
  const rendered = style.display === "contents" || element.localName === "area" || element.checkVisibility();
  const inSelect = element.matches("select :is(option, optgroup)");
  return (!inSelect && (!rendered || style.visibility !== "visible")) || isInHiddenBranch(element, cache);
}

function isInHiddenBranch(element, cache) {
  if (!element) return false;
  if (!cache.has(element)) {
    const hidden = element.matches("[aria-hidden=true i]") || getComputedStyle(element).display === "none";
    cache.set(element, hidden || isInHiddenBranch(drawnIn(element), cache));
  }
  return cache.get(element);
}

/** By the attribute or by CSS. A modal dialog escapes an inert ancestor. */
export function isInert(element) {
  const { interactivity } = getComputedStyle(element);
  if (interactivity) return interactivity === "inert";
  return closestDrawn(element, "[inert], :modal")?.hasAttribute("inert") ?? false;
}

/** A script can refer to elements that have no id, or that lie outside the shadow tree. */
const REFLECTED = {
  "aria-describedby": (element) => element.ariaDescribedByElements,
  "aria-errormessage": (element) => element.ariaErrorMessageElements,
  "aria-labelledby": (element) => element.ariaLabelledByElements,
};

export function referenced(element, attribute) {
  const ids = element.getAttribute(attribute);
  if (ids === "") return [...(REFLECTED[attribute]?.(element) ?? [])];
  return [...new Set(ids?.split(/\s+/))].map((id) => element.getRootNode().getElementById(id)).filter(Boolean);
}

/** `element.labels` searches the whole document for each element; this does it once for all. */
export function labelsOf(element, cache) {
  const root = element.getRootNode();
  if (!cache.has(root)) {
    const labels = new Map();
    for (const label of root.querySelectorAll("label")) {
      if (label.control) labels.set(label.control, [...(labels.get(label.control) ?? []), label]);
    }
    cache.set(root, labels);
  }
  return cache.get(root).get(element) ?? [];
}

/** Those that may have a label. No selector finds a custom element that belongs to a form, but for its state. */
export const labelledUnder = (scope) => selectAll(scope, `${LABELLED}, :enabled, :disabled, meter, output, progress`);

export function generated(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  const content = style.content;
  if (content === "none" || content === "normal" || style.display === "none" || style.visibility === "hidden") return "";
  const tokens = content.match(/url\(.*?\)|"(?:[^"\\]|\\.)*"|\//g) ?? [];
  const strings = tokens.slice(tokens.indexOf("/") + 1).filter((token) => token[0] === '"');
  const text = strings.map((token) => token.slice(1, -1).replace(/\\a ?/g, " ").replace(/\\(.)/g, "$1")).join("");
  return style.display === "inline" ? text : ` ${text} `;
}

export const isInline = (element) =>
  element.localName === "slot" || (element.localName !== "br" && getComputedStyle(element).display === "inline");

/** A closed <details> draws only its summary. */
export const spokenChildren = (element) => [
  ...drawnChildren(element).filter((child) => child.localName === "summary" || !element.matches("details:not([open])")),
  ...referenced(element, "aria-owns"),
];

function nameFromContent(element, walk) {
  let text = "";
  for (const child of spokenChildren(element)) {
    if (child.nodeType === Node.TEXT_NODE) text += child.data;
    if (child.nodeType !== Node.ELEMENT_NODE || child.matches("script, style, noscript")) continue;
    const part = nameWithin(child, walk);
    text += isInline(child) ? part : ` ${part} `;
  }
  return generated(element, "::before") + text + generated(element, "::after");
}

function valueInName(element, role) {
  if (element.matches("input[type=password]")) return "";
  if (element.localName === "select") return [...element.selectedOptions].map((one) => one.label).join(" ");
  if (role === "menu") return "";
  if (role === "listbox") return selectAll(element, "[aria-selected=true]").map((one) => nameOf(one)).join(" ");
  if (role === "textbox" || role === "searchbox" || role === "combobox") return element.value ?? element.textContent;
  if (!/^(slider|spinbutton|progressbar|meter|scrollbar)$/.test(role)) return undefined;
  return element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow") ?? `${element.value ?? ""}`;
}

const CAPTIONS = { fieldset: "legend", figure: "figcaption", table: "caption" };

function nameFromMarkup(element, walk) {
  const tag = element.localName;
  const joined = (parts) => parts.map((part) => nameFromSource(part, walk)).join(" ");
  if (/^(button|input|meter|output|progress|select|textarea)$|-/.test(tag)) {
    const labels = labelsOf(element, walk.labels);
    if (labels.length) return joined(labels);
  }
  if (tag === "input" && ROLE_OF_INPUT[element.type] === "button") {
    if (element.type === "file") return "Choose File";
    const fallback = { submit: "Submit", reset: "Reset", image: element.title || "Submit" }[element.type];
    return element.alt || element.value || fallback || "";
  }
  if (tag === "input" || tag === "textarea") return element.title || element.placeholder;
  const captionTag = element instanceof SVGElement ? "title" : Object.hasOwn(CAPTIONS, tag) && CAPTIONS[tag];
  const caption = captionTag && element.querySelector(`:scope > ${captionTag}`);
  if (caption) return joined([caption]);
  if (captionTag) return element.getAttribute(tag === "table" ? "summary" : "xlink:title") ?? "";
  if (tag === "optgroup" || tag === "option") return element.getAttribute("label") ?? "";
  return tag === "img" || tag === "area" ? element.alt : "";
}

/** A label counts even when it is hidden, and then so does all that is in it. */
const nameFromSource = (source, walk) =>
  nameWithin(source, { ...walk, withHidden: walk.withHidden || isHiddenFromAria(source, walk.hidden) });

function nameWithin(element, walk) {
  if (walk.visited.has(element) || (!walk.withHidden && isHiddenFromAria(element, walk.hidden))) return "";
  return computeName(element, roleOf(element), walk, true);
}

function computeName(element, role, walk, nested) {
  const sources = walk.referred ? [] : referenced(element, "aria-labelledby");
  const referred = sources.map((one) => nameFromSource(one, { ...walk, referred: true })).join(" ");
  if (referred.trim()) return referred;
  walk.visited.add(element);
  const value = nested && element !== walk.subject ? valueInName(element, role) : undefined;
  if (value !== undefined) return value;
  const direct = element.getAttribute("aria-label")?.trim() || nameFromMarkup(element, walk);
  if (direct.trim()) return direct;
  const content = nested || NAMED_BY_CONTENT.has(role) || element.localName === "summary" ? nameFromContent(element, walk) : "";
  return content.trim() ? content : (element.getAttribute("title") ?? content);
}

const walkFrom = (subject, { hidden = new Map(), labels = new Map(), withHidden = false } = {}) =>
  ({ subject, visited: new Set(), hidden, labels, withHidden, referred: false });

export function nameOf(element, caches) {
  const role = roleOf(element);
  return NEVER_NAMED.has(role) ? "" : squeeze(computeName(element, role, walkFrom(element, caches), false));
}

const textFrom = (element, attribute, caches) =>
  squeeze(referenced(element, attribute).map((one) => nameFromSource(one, walkFrom(element, caches))).join(" "));

export function descriptionOf(element, caches) {
  const said = element.getAttribute("aria-description") ?? element.getAttribute("title") ?? "";
  return textFrom(element, "aria-describedby", caches) || squeeze(said);
}

/** false, true, "grammar" or "spelling". */
export function invalidState(element) {
  const said = element.getAttribute("aria-invalid")?.trim().toLowerCase() || "false";
  return said === "grammar" || said === "spelling" ? said : said !== "false";
}

export const errorMessageOf = (element) =>
  invalidState(element) || element.validity?.valid === false ? textFrom(element, "aria-errormessage") : "";

export function levelOf(element, prefersTag = false) {
  const ofTag = /^h([1-6])$/.exec(element.localName)?.[1];
  return Number((prefersTag && ofTag) || (element.getAttribute("aria-level") ?? ofTag));
}
