// The accessibility tree for aria snapshots, as rows with a depth. aria/snapshots.py prints them.

import { checkRole, generated, invalidState, isHiddenFromAria, isInert, isInline, levelOf, nameOf, roleOf, spokenChildren } from "./aria.js";
import { Refusal, checkedState, isEnabled, selectAll, squeeze } from "./dom.js";

const FIELD_ROLES = "checkbox combobox columnheader gridcell listbox radiogroup rowheader searchbox spinbutton switch textbox tree";
const ITEM_ROLES = "application button link menuitem menuitemcheckbox menuitemradio row tab treeitem";

function saidState(element, name) {
  const said = element.getAttribute(`aria-${name}`)?.toLowerCase();
  return said === "mixed" ? said : said && said === "true";
}

/** In the order in which they are printed: the roles that have each state, and how to read it. */
const SNAPSHOT_STATES = Object.entries({
  checked: ["checkbox menuitemcheckbox menuitemradio option radio switch treeitem", (one) => checkedState(one) ?? false],
  disabled: [
    `${FIELD_ROLES} ${ITEM_ROLES} grid group menu menubar option radio scrollbar separator slider tablist toolbar treegrid`,
    (one) => !one.matches("fieldset:not([aria-disabled])") && !isEnabled(one), // its controls have the state
  ],
  expanded: [`${ITEM_ROLES} checkbox columnheader combobox gridcell listbox rowheader switch`, (one) => saidState(one, "expanded")],
  invalid: [`${FIELD_ROLES} application slider`, invalidState],
  level: ["heading listitem row treeitem", (one) => levelOf(one) || undefined],
  pressed: ["button", (one) => saidState(one, "pressed") || false],
  required: [`${FIELD_ROLES} treegrid`, (one) => one.matches(":required") || saidState(one, "required") || false],
  selected: ["columnheader gridcell option row rowheader tab treeitem", (one) => one.selected ?? (saidState(one, "selected") || false)],
});

/** Refuses a state that the role cannot have. Anything can be disabled. */
export function checkStates(role, states) {
  for (const [state, [roles]] of SNAPSHOT_STATES) {
    if (state in states && state !== "disabled" && !roles.split(" ").includes(role)) {
      throw new Refusal(`"${state}" attribute is only supported for roles: ${roles.replaceAll(" ", ", ")}`);
    }
  }
}

function snapshotRow(element, role, caches) {
  const name = role === "iframe" ? "" : nameOf(element, caches).toWellFormed();
  const states = SNAPSHOT_STATES.filter(([, [roles]]) => ` ${roles} `.includes(` ${role} `));
  const properties = {};
  if (role === "link" && element.hasAttribute("href")) properties.url = element.getAttribute("href").toWellFormed();
  const placeholder = role === "textbox" && element.getAttribute("placeholder");
  if (placeholder && placeholder !== name) properties.placeholder = placeholder.toWellFormed();
  return { role, name, properties, states: Object.fromEntries(states.map(([state, [, read]]) => [state, read(element)])) };
}

/** `roles` are those that a template names. A misspelt one would pass every negated assertion. */
export function snapshotOf(top, roles) {
  for (const role of roles?.split(" ") ?? []) if (role && role !== "iframe") checkRole(role);
  const [rows, visited, caches] = [[], new Set(), { hidden: new Map(), labels: new Map() }];
  let text = "";
  const endText = (depth, secret = false) => {
    const name = squeeze(text).toWellFormed();
    const repeatsName = rows.at(-1)?.depth === depth - 1 && rows.at(-1).name === name;
    if (name) rows.push({ depth, role: "text", name, secret });
    text = "";
    return name && repeatsName;
  };
  const visit = (element, depth) => {
    if (visited.has(element) || element.matches("script, style, noscript") || isHiddenFromAria(element, caches.hidden)) return;
    visited.add(element);
    if (isInert(element)) return selectAll(element, ":modal").forEach((dialog) => visit(dialog, depth));
    const role = element.matches("iframe, frame") ? "iframe" : roleOf(element);
    const isRow = role && role !== "none" && role !== "presentation";
    if (isRow) {
      endText(depth);
      rows.push({ depth: depth++, ...snapshotRow(element, role, caches) });
    }
    const gap = isInline(element) ? "" : " ";
    text += gap + generated(element, "::before");
    if (element.matches("input, textarea")) text += /^(checkbox|radio|file)$/.test(element.type) ? "" : element.value;
    else if (role !== "iframe" && !element.matches("option[label]")) {
      for (const child of spokenChildren(element)) {
        if (child.nodeType === Node.ELEMENT_NODE) visit(child, depth);
        else if (child.nodeType === Node.TEXT_NODE) text += child.data;
      }
    }
    text += generated(element, "::after") + gap;
    if (isRow && endText(depth, element.type === "password")) rows.pop();
  };
  visit(top, 0);
  endText(0);
  return rows;
}
