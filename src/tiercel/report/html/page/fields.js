// The fields that commands and fixtures put on a check.

import {
  attachment,
  command,
  definitions,
  duration,
  figure,
  h,
  hWith,
  mark,
  meter,
  moment,
  orElse,
  panel,
  percent,
  span,
  table,
  tag,
  tiles,
  VERDICTS,
  words,
} from "./dom.js";
import { picture } from "./pictures.js";
import { listing, sideBySide } from "./texts.js";

function plainValue(value) {
  if (typeof value !== "object" || value === null) return String(value);
  if (!Array.isArray(value) || !value.every((row) => row?.constructor === Object))
    return listing(JSON.stringify(value, null, 2));
  const keys = [...new Set(value.flatMap(Object.keys))];
  const cell = (item) => (typeof item === "object" ? JSON.stringify(item) : String(item ?? ""));
  return table(
    keys.map(words),
    value.map((row) => keys.map((key) => cell(row[key]))),
  );
}

/**
 * Each view is [the fields that it shows, a function]; it applies if the first of them is there.
 * Whatever no view shows is listed as it is.
 */
export function showFields(fields, views, ...context) {
  const left = new Map(Object.entries(fields));
  const shown = views.map(([keys, view]) => {
    const build = () => [view(fields, ...context)];
    const made = left.has(keys[0]) && orElse(build);
    if (made) for (const key of keys) left.delete(key);
    return made;
  });
  const rest = [...left].filter(([, value]) => value !== null && value?.length !== 0);
  const pairs = rest.map(([key, value]) => [words(key), plainValue(value)]);
  return [shown, pairs.length > 0 && definitions("dl.facts", pairs)];
}

export function finding(found) {
  const isEmpty = found.sides.old === "null" && found.sides.new === "null";
  return [
    !isEmpty && sideBySide(found.sides, found.right),
    found.suggestion && found.kind !== "fix" && h("p", h("b", "Suggestion: "), found.suggestion),
    h("p", command(found.replay)),
  ];
}

export function severityTag({ kind, severity, known }) {
  const verdict = kind === "fix" ? "passed" : known || severity === "minor" ? "skipped" : "failed";
  const noun = kind === "shared" ? "failure in both versions" : kind;
  return tag(kind === "fix" ? kind : `${known ? "known" : severity} ${noun}`, verdict);
}

function heals({ heals: all }) {
  const heal = (one) => {
    const pairs = [
      ["was", h("del", one.old)],
      ["now", h("ins", one.new)],
      ["in", h("code", `${one.file}:${one.line}`)],
      ["by", one.how],
    ];
    const known = pairs.filter(([, value]) => value);
    const file = Number.isInteger(one.picture) && attachment(one.picture);
    return h("div.pair", definitions("dl.facts", known), file && picture(file, "The element that was used"));
  };
  return panel("Healed selectors", all.map(heal), h("p", command("tiercel heal")));
}

function trials({ trials: rate }) {
  if (!Number.isInteger(rate.passes)) throw new TypeError("These are not Tiercel's trials.");
  const [low, high] = rate.interval ?? [];
  const planned = rate.planned ?? rate.n;
  const pairs = [
    ["passed", `${rate.passes} of ${rate.n}`, rate.passes >= rate.needed ? "passed" : "failed"],
    ["needed", `${rate.needed} of ${planned}`],
    ["95% interval", rate.interval ? `${percent(low)} to ${percent(high)}` : null],
    [`one of ${rate.k} passes (pass@${rate.k})`, rate.pass_at_k === null ? null : percent(rate.pass_at_k)],
    [`all ${rate.k} pass (pass^${rate.k})`, rate.pass_hat_k === null ? null : percent(rate.pass_hat_k)],
  ];
  const point = (kind, share, label) =>
    hWith(`span.${kind}`, { style: { left: span(share) } }, h("span", `${label} ${percent(share)}`));
  const band = rate.interval && hWith("span.band", { style: { left: span(low), width: span(high - low) } });
  return panel(
    "Trials",
    tiles(pairs.filter(([, value]) => value !== null)),
    h("div.scale", band, point("needed", rate.needed / planned, "needed"), point("rate", rate.rate, "rate")),
    rate.verdicts && h("p.marks", rate.verdicts.map(mark)),
  );
}

function stress({ percentiles, calls, failed, retries, per_second: pace, errors }) {
  const slowest = Math.max(...Object.values(percentiles));
  const bar = ([name, seconds]) => [name, [meter(seconds / slowest), h("span", duration(seconds))]];
  const bars = Object.entries(percentiles).map(bar);
  const causes = errors.map((one) => [figure(one.count), one.cause, command(one.replay)]);
  const totals = [
    ["calls", figure(calls)],
    ["failed", figure(failed), failed ? "failed" : ""],
    ["retried", figure(retries)],
    ["per second", pace.toFixed(1)],
  ];
  return [
    tiles(totals),
    slowest > 0 && panel("Time of successful calls", definitions("dl.bars", bars)),
    errors.length > 0 && table(["Times", "Cause", "Replay"], causes),
  ];
}

function rule({ rule: text, level, url, page }) {
  const isSpec = /^https:\/\/(agentclientprotocol\.com|www\.jsonrpc\.org)\//.test(url);
  const link = isSpec && hWith("a", { href: url, rel: "noreferrer" }, `Spec: ${page}`);
  return h("p", tag(level), " ", text, " ", link);
}

export const CHECK_VIEWS = [
  [["rule", "level", "url", "page"], rule],
  [["sides", "case", "kind", "severity", "cause", "dimension", "path", "right", "replay"], finding],
  [["heals"], heals],
  [["trials"], trials],
  [["percentiles", "calls", "failed", "retries", "per_second", "errors"], stress],
  [["flaky"], () => h("p.note", "This test passed only on a retry.")],
];

export function pastRuns(check, layer) {
  const run = (letter, index) => {
    const verdict = VERDICTS.find((word) => word[0] === letter);
    if (!verdict) return null;
    const [shape, isThis] = [mark(verdict), Math.abs(layer.runs[index] - layer.started) < 0.01];
    shape.title = `${verdict}, ${moment(layer.runs[index])}${isThis ? " (this run)" : ""}`;
    shape.classList.toggle("current", isThis);
    return shape;
  };
  const runs = [...(check.history ?? "")].map(run).filter(Boolean);
  const flips =
    check.flips &&
    `Flaky: its verdict flipped in ${check.flips[0]} of ${check.flips[1]} repeats on the same inputs.`;
  const isWorthShowing = runs.length > 1 || Boolean(flips);
  return isWorthShowing && panel("History, oldest first", h("p.marks", runs), flips && h("p.note", flips));
}
