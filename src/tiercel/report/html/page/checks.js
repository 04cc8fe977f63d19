// The list of checks. It draws one page at a time, however many there are.

import { addressable, isSamePlace, linkTo, moveTo, recordInAddress } from "./address.js";
import { command, duration, figure, firstLine, folded, h, hWith, isTroubled, mark, tag } from "./dom.js";
import { showFiles } from "./evidence.js";
import { CHECK_VIEWS, pastRuns, showFields } from "./fields.js";
import { Filters, kindOf, TRAITS } from "./filters.js";
import { gravity } from "./parity.js";
import { listing } from "./texts.js";

const PAGE = 100;
const LINES_BEFORE_AN_ERROR = 6;
const RANKS = ["failed", "unproven", "advisory", "doubtful", "passed", "skipped"];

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
  return h(
    "div.stack",
    message && listing(brief),
    brief !== message && folded("part", "Full message", () => listing(message)),
    showFields(extra, CHECK_VIEWS, check),
    showFiles(files, pictures, check),
    check.accept && h("p.offer", "If the change is intended:", command(check.accept)),
    pastRuns(check, layer),
    !message && !files.length && !check.extra && h("p.note", "This check has no message or evidence."),
    h("p.note", linkTo("a", check.place, "Link to this check")),
  );
}

function checkRow(entry, withLayer) {
  const { check, layer } = entry;
  const traits = Object.keys(TRAITS).filter((name) => TRAITS[name](check));
  const rate = check.extra?.trials;
  const summary = [
    mark(check.verdict),
    h("span.grow", h("span.name", check.id), check.message && h("span.gist", firstLine(check.message))),
    rate?.n > 0 && tag(`${rate.passes} of ${rate.n} trials`),
    check.advisory && tag("advisory"),
    traits.map((name) => tag(name, "unproven")),
    (check.gates ?? []).map((gate) => tag(`gate ${gate}`)),
    withLayer && h("span.faint", layer.name),
    h("span.time", check.seconds ? duration(check.seconds) : ""),
  ];
  const row = folded(`check.${check.verdict}`, summary, () => checkBody(entry));
  return addressable(row, check.place);
}

function rank(check) {
  const isDoubtful = !isTroubled(check) && Object.values(TRAITS).some((test) => test(check));
  return RANKS.indexOf(isDoubtful ? "doubtful" : kindOf(check));
}

/** Gives each check its `place` in the address. Names can repeat, or be empty. */
function entriesOf(layers) {
  const seen = new Map();
  return layers.flatMap((layer) =>
    layer.checks.map((check) => {
      const name = `${layer.name}\n${check.id}`;
      const nth = seen.set(name, (seen.get(name) ?? 0) + 1).get(name);
      check.place = { layer: layer.name, check: check.id, nth: nth > 1 || !check.id ? String(nth) : "" };
      return { check, layer, rank: rank(check), gravity: gravity(check.extra) };
    }),
  );
}

export class CheckList {
  constructor(layers, kinds) {
    this.withLayers = layers.length > 1;
    this.entries = entriesOf(layers);
    this.filters = new Filters(this.entries, kinds, () => this.update());
    this.entries.sort((one, other) => one.rank - other.rank || one.gravity - other.gravity);
    this.filters.search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // or the key would go on to close the row that gets the focus
      this.openFirstMatch();
    });
    this.rows = h("div.card.rows");
    this.status = hWith("span.faint", { role: "status" });
    this.more = hWith("button", { type: "button", click: () => this.focus(this.limit) }, "Show more");
    const foot = h("p.more", this.status, this.more, this.filters.clear);
    this.element = h("div", this.filters.element, this.rows, foot);
  }

  /** Rows are kept once made, so that a filter leaves an open one as it is. */
  rowOf(entry) {
    return (entry.row ??= checkRow(entry, this.withLayers));
  }

  rowAt(place) {
    const entry = this.entries.find(({ check }) => isSamePlace(check.place, place));
    return entry && this.rowOf(entry);
  }

  /** The worst check of this name. */
  placeOf(layer, id) {
    return this.entries.find((entry) => entry.layer.name === layer && entry.check.id === id).check.place;
  }

  openTheWorst() {
    const [worst] = this.entries;
    if (worst && (isTroubled(worst.check) || this.entries.length <= 2)) this.rowOf(worst).reveal();
  }

  openFirstMatch() {
    const [first] = this.matches;
    if (!first) return;
    recordInAddress(moveTo(first.check.place));
    this.rowOf(first).reveal();
    this.focus(0);
  }

  update() {
    this.matches = this.filters.apply(this.entries);
    [this.limit, this.visited] = [PAGE, new Set()];
    this.draw();
  }

  /** The first `limit` matches, and any later one that is open or was reached by a key. */
  draw() {
    const isShown = (entry, index) => index < this.limit || entry.row?.open || this.visited.has(entry);
    const wanted = new Set(this.matches.filter(isShown).map((entry) => this.rowOf(entry)));
    // A row that is moved loses its focus, what it has scrolled and its frames; so the others move around it.
    const stays = (row) => wanted.has(row) && (row.open || row.contains(document.activeElement));
    for (const row of Array.from(this.rows.children)) if (!stays(row)) row.remove();
    let next = this.rows.firstChild;
    for (const row of wanted) {
      if (row === next) next = row.nextSibling;
      else this.rows.insertBefore(row, next);
    }
    const total = this.matches.length;
    this.more.hidden = wanted.size >= total;
    this.status.textContent = total
      ? `Showing ${figure(wanted.size)} of ${figure(total)}`
      : "No checks match.";
  }

  focus(index) {
    const entry = this.matches[index];
    if (!entry) return;
    if (index === this.limit) this.limit += PAGE;
    this.visited.add(entry);
    if (!entry.row?.isConnected || index === this.limit - PAGE) this.draw();
    entry.row.firstChild.focus();
  }

  /** Move the focus to the next or the previous match. */
  move(step) {
    const current = document.activeElement.closest(".check");
    this.focus(current ? this.matches.findIndex((entry) => entry.row === current) + step : 0);
  }
}
