// The top of the page: the verdict, what it is a verdict on, and the counts of layers and of checks.

import { linkTo } from "./address.js";
import { duration, figure, h, hWith, mark, moment } from "./dom.js";

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

const kindClass = (kind) => kind.replace(" ", "-");

function tally([title, kinds]) {
  const count = ([kind, number]) => {
    const text = [h("b", figure(number)), ` ${kind}`];
    return title === "Checks"
      ? linkTo(`a.${kind}`, { only: kind }, text)
      : h(`span.${kindClass(kind)}`, text);
  };
  const share = ([kind, number]) => hWith(`span.${kindClass(kind)}`, { style: { "flex-grow": number } });
  const present = Object.entries(kinds);
  const parts = [
    h("span.faint", title),
    h("p.counts", present.map(count)),
    h("div.shares", present.map(share)),
  ];
  return (
    present.length > 0 && hWith("div.tally", { role: "group", "aria-label": `${title} by verdict` }, parts)
  );
}

export function pageTitle({ heading, scope, title, circumstances, started }) {
  const facts = [title, ...circumstances.map((pair) => pair.join(" ")), started && moment(started)];
  return `${heading}${scope && ` (${scope})`}: ${facts.filter(Boolean).join(" · ")}`;
}

/** `whole` is when the layers began and how long they took. */
export function banner(report, whole) {
  const { verdict, heading, scope, command: line, circumstances } = report;
  const began = report.started || whole.began;
  const facts = [
    line && h("code", line),
    circumstances.map(([label, value]) => h("span", `${label} `, h("b", value))),
    began > 0 && h("span", moment(began)),
    whole.began > 0 && h("span", duration(whole.seconds)),
  ];
  const themeSwitch = hWith("button", { type: "button", click: switchTheme }, "Light / dark");
  return h(
    `header.${verdict}${scope && ".partial"}`,
    h("div.brand", h("b", "Tiercel"), h("span.grow", report.title), themeSwitch),
    h(
      "div.verdict",
      h("div.outcome", mark(verdict), h("div.grow", h("h1", heading), scope && h("p.scope", scope))),
      h("div.tallies", Object.entries(report.tallies).map(tally)),
      h("p.origin", facts),
    ),
  );
}
