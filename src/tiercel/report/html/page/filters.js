// The search, the filters and the order of the checks. Their state is in the address, and nowhere else.

import { addressed, recordInAddress } from "./address.js";
import { figure, h, hWith } from "./dom.js";

export const TRAITS = {
  flaky: (check) => check.flips || check.extra?.flaky,
  healed: (check) => check.extra?.heals?.length,
};

export const kindOf = (check) => check.kind ?? check.verdict;
const searchText = (entry) =>
  (entry.text ??= `${entry.layer.name} ${entry.check.id} ${entry.check.message ?? ""}`.toLowerCase());

export class Filters {
  /** `kinds` are the banner's counts of checks. `changed` is called after the user has changed something. */
  constructor(entries, kinds, changed) {
    const set = (changes, options) => {
      recordInAddress(changes, options);
      changed();
    };
    this.search = hWith("input", {
      type: "search",
      placeholder: "Search names and messages  ( / )",
      "aria-label": "Search checks",
      input: () => set({ search: this.search.value }, { burst: "search" }),
    });
    const select = (label, name, options) => {
      const change = ({ target }) => set({ [name]: target.value });
      const option = ([value, text]) => hWith("option", { value }, text);
      return hWith("select", { "aria-label": label, change }, options.map(option));
    };
    const names = [...new Set(entries.map(({ layer }) => layer.name))];
    this.layer = select("Layer", "in", [["", "All layers"], ...names.map((name) => [name, name])]);
    this.layer.hidden = names.length < 2;
    this.order = select("Order", "order", Object.entries({ "": "Worst first", slow: "Slowest first" }));

    const chip = ([name, number]) => {
      const click = () => {
        const others = this.chosen.filter((other) => other !== name);
        set({ only: (this.chosen.includes(name) ? others : [...others, name]).join(" ") });
      };
      return [
        name,
        hWith(`button.chip.${name}`, { type: "button", click }, h("b", figure(number)), ` ${name}`),
      ];
    };
    const having = ([name, test]) => [name, entries.filter(({ check }) => test(check)).length];
    const counts = [...Object.entries(kinds), ...Object.entries(TRAITS).map(having)];
    this.chips = new Map(counts.filter(([, number]) => number).map(chip));
    const chips = hWith("div.chips", { role: "group", "aria-label": "Filters" }, [...this.chips.values()]);
    const clear = () => {
      set({ search: "", only: "", in: "" });
      this.search.focus();
    };
    this.clear = hWith("button", { type: "button", click: clear }, "Clear filters");
    this.element = h("div.toolbar", this.search, chips, this.layer, this.order);
  }

  /** A link from another report may name a filter that this one lacks, and so could not turn off. */
  get chosen() {
    return addressed("only")
      .split(" ")
      .filter((name) => this.chips.has(name));
  }

  /** Make the controls show what the address says, and return the entries that match. */
  apply(entries) {
    const { chosen, search, layer, order } = this;
    if (search.value !== addressed("search")) search.value = addressed("search");
    [layer.value, order.value] = [addressed("in"), addressed("order")];
    for (const select of [layer, order]) select.selectedIndex = Math.max(select.selectedIndex, 0);
    for (const [name, chip] of this.chips) chip.setAttribute("aria-pressed", chosen.includes(name));
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const [traits, kinds] = [true, false].map((is) => chosen.filter((name) => name in TRAITS === is));
    const name = layer.value;
    this.clear.hidden = !(name || chosen.length || terms.length);
    const matches = entries.filter(
      (entry) =>
        (!name || entry.layer.name === name) &&
        (!kinds.length || kinds.includes(kindOf(entry.check))) &&
        (!traits.length || traits.some((trait) => TRAITS[trait](entry.check))) &&
        terms.every((term) => searchText(entry).includes(term)),
    );
    return order.value
      ? matches.sort((one, other) => (other.check.seconds ?? 0) - (one.check.seconds ?? 0))
      : matches;
  }
}
