// The page: the verdict and what to do next, the layers, their summaries, the checks.

import { addressed, addressedPlace, isSamePlace, linkTo, watchAddress } from "./address.js";
import { banner, pageTitle } from "./banner.js";
import { CheckList } from "./checks.js";
import { command, embedded, h, hWith } from "./dom.js";
import { hasSummary, layerFields } from "./fields.js";
import { extent, layerRow, leftOutRow } from "./layers.js";

const report = embedded("report");
const checkList = new CheckList(report.layers, report.tallies.Checks);
const whole = extent(report.layers);
const layerRows = report.layers.map((layer) => layerRow(layer, whole));
const lostLink = hWith("p.lost", { role: "alert", hidden: "" });

function rowAt(place) {
  if (place.check || place.nth) return checkList.rowAt(place);
  return layerRows[report.layers.findIndex((layer) => layer.name === place.layer)];
}

/** Show what the address says. Back and Forward also close what they leave. */
function followAddress({ isLink, placeBefore }) {
  const place = addressedPlace();
  const hasMoved = !isSamePlace(place, placeBefore);
  const left = hasMoved && !isLink && placeBefore.layer && rowAt(placeBefore);
  if (left) left.open = false;
  const row = place.layer ? rowAt(place) : undefined;
  row?.reveal();
  checkList.update();
  lostLink.hidden = Boolean(row || !place.layer);
  lostLink.textContent = `The link leads to ${place.check || place.layer}, which is not in this report.`;
  const target = row ?? (isLink && checkList.element);
  if (target && (hasMoved || isLink)) bringIntoView(target, row?.firstChild);
}

function bringIntoView(target, focused) {
  const bring = () => {
    target.scrollIntoView();
    focused?.focus({ preventScroll: true });
  };
  // Until then the open rows have no bodies.
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", bring);
  else bring();
}

function nextStep({ title, detail, command: line, layer, check }) {
  const place = check === undefined ? { layer } : checkList.placeOf(layer, check);
  const heading = layer === undefined ? h("b", title) : linkTo("a.link", place, title);
  return h(
    "li",
    h("div.grow", heading, check && h("span.gist", check), detail && h("p", detail)),
    line && command(line),
  );
}

const region = (title, ...children) => hWith("section", { "aria-label": title }, h("h2", title), children);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (event.target.closest("input[type=search], select, dialog")) return;
  const action = {
    "/": () => checkList.filters.search.focus(),
    j: () => checkList.move(1),
    k: () => checkList.move(-1),
  }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

const key = (name) => h("kbd", name);
const summaryOf = (layer) =>
  region(`Summary of ${layer.name}`, h("div.card.padded.stack", layerFields(layer.extra, layer)));

document.title = pageTitle(report);
document.addEventListener("keydown", onKey);
document.body.append(
  banner(report, whole),
  h(
    "main",
    lostLink,
    report.steps.length > 0 && region("What to do next", h("ol.card.next", report.steps.map(nextStep))),
    layerRows.length > 0 && region("Layers", h("div.card.rows", layerRows, report.left_out.map(leftOutRow))),
    report.layers.filter((layer) => hasSummary(layer.extra)).map(summaryOf),
    checkList.entries.length > 0 && region("Checks", checkList.element),
  ),
  h("footer", key("/"), " search ", key("j"), key("k"), " next and previous check ", key("Enter"), " open"),
);
if (!addressed("check") && !addressed("nth")) checkList.openTheWorst();
followAddress({ isLink: false, placeBefore: {} });
watchAddress(followAddress);
