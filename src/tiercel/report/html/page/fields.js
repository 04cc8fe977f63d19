// The fields that commands and fixtures put on a check or a layer.

import {
  attachment,
  command,
  counted,
  definitions,
  duration,
  figure,
  folded,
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
import { finding, parity } from "./parity.js";
import { picture } from "./pictures.js";
import { listing } from "./texts.js";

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

function heals({ heals: all }, check) {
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
  const next = check.has_patch
    ? h("p", command("tiercel heal"))
    : h("p.note", "The test did not pass with this replacement, so there is no patch to apply.");
  return panel("Healed selectors", all.map(heal), next);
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

/** The message says which of them are known, and which are new. */
function symptoms({ symptoms: all }) {
  const lines = Object.entries(all).map(([text, times]) => (times > 1 ? `${text} (${times} times)` : text));
  return folded("part", "Symptoms, as a baseline lists them", () => listing(lines.join("\n")));
}

export const CHECK_VIEWS = [
  [["rule", "level", "url", "page"], rule],
  [["sides", "case", "kind", "severity", "cause", "dimension", "path", "right", "replay"], finding],
  [["heals", "awaits_patch"], heals],
  [["trials"], trials],
  [["percentiles", "calls", "failed", "retries", "per_second", "errors"], stress],
  [["symptoms", "new_symptoms", "known", "any_symptom"], symptoms],
  [["flaky"], () => h("p.note", "This test passed only on a retry.")],
  [["failed_attempts"], () => null], // shown with the evidence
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

// A layer's fields: command coverage, what the history says.

function coverage({ coverage: rows }) {
  const columns = ["help", "missing_argument", "dry_run", "test", "live_test", "journey"];
  const cell = (word) =>
    word ? h("span.rated", mark(VERDICTS.includes(word) ? word : "passed"), word) : h("span.faint", "–");
  const row = (one) => {
    const isUntested = one.needs_test && !(one.test || one.live_test || one.journey);
    const flag = isUntested && tag("no test", "unproven");
    const name = h("span.rated", h("code", one.command || "(the program)"), flag);
    return [name, ...columns.map((column) => cell(one[column]))];
  };
  return panel("Command coverage", table(["command", ...columns.map(words)], rows.map(row)));
}

function repeatedErrors({ errors }) {
  const row = (one) => [
    h("code", one.error),
    figure(one.count),
    one.example,
    moment(one.began),
    one.changed.join(", "),
  ];
  const titles = ["Error", "Times", "Example", "First seen", "After a change to"];
  return errors.length > 0 && panel("Repeated errors", table(titles, errors.map(row)));
}

function nestedLayers({ nested }, layer) {
  return nested.map(({ name, ...fields }) => [
    nested.length > 1 && h("h3", name),
    layerFields(fields, layer),
  ]);
}

function changedFiles({ changed }) {
  const title = `${counted(changed.length, "file")} changed since the previous run`;
  const paths = changed.join("\n");
  return paths && folded("part", title, () => listing(paths));
}

const LAYER_VIEWS = [
  [["nested"], nestedLayers],
  [["soundness", "summary", "groups", "agreement", "ignored"], parity],
  [["coverage"], coverage],
  [["errors"], repeatedErrors],
  [["changed"], changedFiles],
  [["needs", "gates", "partial", "inputs", "shard"], () => null], // the timeline has what matters of these
];

export const layerFields = (fields, layer) => showFields(fields, LAYER_VIEWS, layer);

/** The fields that are worth a section of their own, outside the timeline. */
export const hasSummary = (fields) =>
  Boolean(
    fields?.soundness ||
    fields?.coverage ||
    (fields?.suspects && fields.suspects.length + fields.errors?.length) ||
    (Array.isArray(fields?.nested) && fields.nested.some(hasSummary)),
  );
