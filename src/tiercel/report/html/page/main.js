// The page: the verdict and what to do next, the layers, their summaries, the checks.

import { CheckList } from "./checks.js";
import {
  command,
  counted,
  duration,
  embedded,
  figure,
  h,
  hWith,
  isTroubled,
  mark,
  moment,
  VERDICTS,
} from "./dom.js";
import { hasSummary, layerFields } from "./fields.js";
import { extent, isUnexplained, layerRow } from "./layers.js";

const report = embedded("report");
const checkList = new CheckList(report.layers);
const whole = extent(report.layers);
const layerRows = new Map(report.layers.map((layer) => [layer, layerRow(layer, whole, checkList)]));

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function banner() {
  const kinds = checkList.entries.map(({ check }) =>
    check.advisory && isTroubled(check) ? "advisory" : check.verdict,
  );
  // Layers that no check explains are counted too, or a red run could show nothing but green.
  const alone = report.layers.filter(isUnexplained).map((layer) => layer.verdict);
  const tally = (all, label) =>
    [...VERDICTS, "advisory"].map((kind) => {
      const number = all.filter((one) => one === kind).length;
      return { kind, number, label: label(kind, number) };
    });
  const ofLayers = tally(alone, (kind, number) => `${kind} layer${number > 1 ? "s" : ""}`);
  const present = [...ofLayers, ...tally(kinds, (kind) => kind)].filter(({ number }) => number);
  const facts = [counted(report.layers.length, "layer"), counted(checkList.entries.length, "check")];
  if (whole.began) facts.push(duration(whole.seconds), moment(whole.began));
  const count = ({ kind, number, label }) => h(`span.${kind}`, h("b", figure(number)), label);
  const share = ({ kind, number }) => hWith(`span.${kind}`, { style: { "flex-grow": number } });
  const themeSwitch = hWith("button", { type: "button", click: switchTheme }, "Light / dark");
  const heading = h("div.grow", h("h1", report.verdict), h("p", facts.join(" · ")));
  return h(
    `header.${report.verdict}`,
    h("div.brand", h("b", "Tiercel"), h("span.grow", report.title), themeSwitch),
    h("div.verdict", mark(report.verdict), heading, h("div.counts", present.map(count))),
    h("div.shares", present.map(share)),
  );
}

function nextStep({ title, detail, command: line, layer: name, check }) {
  const click = () => {
    if (check !== undefined) return checkList.show(name, check);
    const row = layerRows.get(report.layers.find((layer) => layer.name === name));
    row.reveal();
    return row.firstChild.focus();
  };
  const heading = name === undefined ? h("b", title) : hWith("button.link", { type: "button", click }, title);
  return h("li", h("div.grow", heading, detail && h("p", detail)), line && command(line));
}

const region = (title, ...children) => hWith("section", { "aria-label": title }, h("h2", title), children);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input[type=search], select"))
    return;
  const action = {
    "/": () => checkList.search.focus(),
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

document.title = `${report.verdict}: ${report.title}`;
document.addEventListener("keydown", onKey);
document.body.append(
  banner(),
  h(
    "main",
    report.steps.length > 0 && region("What to do next", h("ol.card.next", report.steps.map(nextStep))),
    layerRows.size > 0 && region("Layers", h("div.card.rows", [...layerRows.values()])),
    report.layers.filter((layer) => hasSummary(layer.extra)).map(summaryOf),
    checkList.entries.length > 0 && region("Checks", checkList.element),
  ),
  h("footer", key("/"), " search ", key("j"), key("k"), " next and previous check ", key("Enter"), " open"),
);
