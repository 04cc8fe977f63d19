// The list of checks, with search and filters. It draws one page at a time, however many there are.

import { duration, figure, firstLine, folded, h, hWith, isTroubled, mark, tag, VERDICTS } from "./dom.js";
import { showFiles } from "./evidence.js";
import { CHECK_VIEWS, pastRuns, showFields } from "./fields.js";
import { listing } from "./texts.js";

const PAGE = 100;
const LINES_BEFORE_AN_ERROR = 6;
const TRAITS = {
  advisory: (check) => check.advisory,
  flaky: (check) => check.flips || check.extra?.flaky,
  healed: (check) => check.extra?.heals?.length,
};

/** Of pytest's message, what leaves room for the evidence: no list of files, and no long traceback. */
function withoutNoise(message) {
  const lines = message.split(/^-+ evidence -+$/m)[0].split("\n");
  const first = lines.findIndex((line) => line.startsWith("E  "));
  if (first < 0) return message;
  // The first line repeats the error's.
  return lines.slice(Math.max(first - LINES_BEFORE_AN_ERROR, Math.min(first, 1))).join("\n");
}

function checkBody({ check, layer }) {
  const { message = "", extra = {}, files = [] } = check;
  const pictures = Array.isArray(extra.heals) ? extra.heals.map((heal) => heal?.picture) : [];
  const brief = files.length && !extra.trials ? withoutNoise(message) : message;
  const body = h(
    "div.stack",
    message && listing(brief),
    brief !== message && folded("part", "Full message", () => listing(message)),
    showFields(extra, CHECK_VIEWS),
    showFiles(files, pictures, check),
    pastRuns(check, layer),
  );
  return body.children.length ? body : h("p.note", "This check has no message or evidence.");
}

function checkRow(entry, withLayer) {
  const { check, layer } = entry;
  const traits = Object.keys(TRAITS).filter((name) => TRAITS[name](check));
  const rate = check.extra?.trials;
  const summary = [
    mark(check.verdict),
    h("span.grow", h("span.name", check.id), check.message && h("span.gist", firstLine(check.message))),
    rate?.n > 0 && tag(`${rate.passes} of ${rate.n} trials`),
    traits.map((name) => tag(name, name === "advisory" ? "skipped" : "unproven")),
    (check.gates ?? []).map((gate) => tag(`gate ${gate}`)),
    withLayer && h("span.faint", layer.name),
    h("span.time", check.seconds ? duration(check.seconds) : ""),
  ];
  return folded(`check.${check.verdict}`, summary, () => checkBody(entry));
}

function rank(check) {
  if (isTroubled(check)) return VERDICTS.indexOf(check.verdict) + (check.advisory ? 2 : 0);
  return TRAITS.healed(check) || TRAITS.flaky(check) ? 4 : check.verdict === "skipped" ? 6 : 5;
}

export class CheckList {
  constructor(layers) {
    this.withLayers = layers.length > 1;
    this.entries = layers.flatMap((layer) =>
      layer.checks.map((check) => ({ check, layer, rank: rank(check) })),
    );
    for (const { check, layer } of this.entries) check.place = { layer: layer.name, check: check.id };
    this.entries.sort((one, other) => one.rank - other.rank);
    const update = () => this.update();
    const option = (value, text) => hWith("option", { value }, text);
    const names = layers
      .filter((layer) => layer.checks.length)
      .map((layer) => option(layer.name, layer.name));
    this.search = hWith("input", {
      type: "search",
      placeholder: "Search names and messages  ( / )",
      "aria-label": "Search checks",
      input: update,
    });
    const select = (label, ...options) => hWith("select", { "aria-label": label, change: update }, options);
    this.layer = select("Layer", option("", "All layers"), names);
    this.layer.hidden = names.length < 2;
    this.order = select("Order", option("", "Failures first"), option("slow", "Slowest first"));
    this.verdicts = this.chips(VERDICTS.map((verdict) => [verdict, (check) => check.verdict === verdict]));
    this.traits = this.chips(Object.entries(TRAITS));
    this.rows = h("div.card.rows");
    this.status = hWith("span.faint", { role: "status" });
    const showMore = () => this.extend()[0].firstChild.focus();
    this.more = hWith("button", { type: "button", click: showMore }, "Show more");
    const chips = hWith(
      "div.chips",
      { role: "group", "aria-label": "Filters" },
      [...this.verdicts, ...this.traits].map((chip) => chip.element),
    );
    this.element = h(
      "div",
      h("div.toolbar", this.search, chips, this.layer, this.order),
      this.rows,
      h("p.more", this.status, this.more),
    );
    this.update();
    if (this.entries.length && (isTroubled(this.entries[0].check) || this.entries.length <= 2))
      this.rows.firstChild.reveal();
  }

  chips(tests) {
    const chip = ([name, test]) => {
      const number = this.entries.filter(({ check }) => test(check)).length;
      const toggle = () => {
        element.ariaPressed = String(element.ariaPressed !== "true");
        this.update();
      };
      const attributes = { type: "button", "aria-pressed": "false", click: toggle };
      const element = hWith(`button.chip.${name}`, attributes, h("b", figure(number)), ` ${name}`);
      return number ? [{ element, test }] : [];
    };
    return tests.flatMap(chip);
  }

  update() {
    const terms = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const groups = [this.verdicts, this.traits].map((chips) =>
      chips.filter((chip) => chip.element.ariaPressed === "true"),
    );
    const layer = this.layer.value;
    const text = (entry) =>
      (entry.text ??= `${entry.layer.name} ${entry.check.id} ${entry.check.message ?? ""}`.toLowerCase());
    this.matches = this.entries.filter(
      (entry) =>
        (!layer || entry.layer.name === layer) &&
        groups.every((chips) => !chips.length || chips.some((chip) => chip.test(entry.check))) &&
        terms.every((term) => text(entry).includes(term)),
    );
    if (this.order.value)
      this.matches.sort((one, other) => (other.check.seconds ?? 0) - (one.check.seconds ?? 0));
    this.rows.replaceChildren();
    this.extend();
  }

  extend() {
    const [from, total] = [this.rows.children.length, this.matches.length];
    const added = this.matches.slice(from, from + PAGE).map((entry) => checkRow(entry, this.withLayers));
    this.rows.append(...added);
    this.more.hidden = from + PAGE >= total;
    this.status.textContent = total
      ? `Showing ${figure(from + added.length)} of ${figure(total)}`
      : "No checks match.";
    return added;
  }

  /** Clear all filters except this layer, and open one of its checks. */
  show(layer, id) {
    for (const { element } of [...this.verdicts, ...this.traits]) element.ariaPressed = "false";
    [this.search.value, this.order.value, this.layer.value] = ["", "", layer];
    this.update();
    const isWanted = ({ check }) => check.id === id;
    const position = () => Math.max(0, this.matches.findIndex(isWanted));
    if (position() >= PAGE) {
      this.search.value = id;
      this.update();
    }
    while (this.rows.children.length <= position() && !this.more.hidden) this.extend();
    const row = this.rows.children[position()];
    if (id !== undefined) row.reveal();
    row.scrollIntoView();
    row.firstChild.focus({ preventScroll: true });
  }

  /** Move the focus to the next or the last row. */
  move(step) {
    const current = document.activeElement.closest(".check");
    const next = current ? current[step > 0 ? "nextSibling" : "previousSibling"] : this.rows.firstChild;
    next?.firstChild.focus();
  }
}
