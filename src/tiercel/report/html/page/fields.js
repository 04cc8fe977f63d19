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

function finding(found) {
  const isEmpty = found.sides.old === "null" && found.sides.new === "null";
  return [
    !isEmpty && sideBySide(found.sides, found.right),
    found.suggestion && found.kind !== "fix" && h("p", h("b", "Suggestion: "), found.suggestion),
    h("p", command(found.replay)),
  ];
}

function severityTag({ kind, severity, known }) {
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

// A layer's fields: parity's matrix, command coverage, what the history says.

function rateCell(good, total) {
  if (!total) return h("span.faint", "not compared");
  const share = good / total;
  return h("span.rated", meter(share), h("b", percent(share)), h("span.faint", `${good} of ${total}`));
}

/** A case's id is "protocol/name", and each of its failures adds ": cause". */
function protocolMatrix(checks) {
  const protocols = new Map();
  for (const { id, verdict } of checks) {
    const [, protocol, name] = /^(?:.*::)?([\w.-]+)\/([^:]+)/.exec(id) ?? [];
    if (!protocol) continue;
    if (!protocols.has(protocol)) protocols.set(protocol, new Map());
    if (protocols.get(protocol).get(name) !== "failed") protocols.get(protocol).set(name, verdict);
  }
  const cell = ([name, verdict]) => hWith(`span.${verdict}`, { title: `${name}: ${verdict}` });
  const row = ([protocol, cases]) => [
    h("span.rated", protocol),
    rateCell([...cases.values()].filter((verdict) => verdict === "passed").length, cases.size),
    h("span.cells", [...cases].slice(0, 1000).map(cell)),
  ];
  const rows = [...protocols].map(row);
  return rows.length > 0 && panel("Protocols", table(["Protocol", "Passed", "Cases"], rows));
}

function parity({ summary, groups, soundness, agreement, ignored }, layer) {
  const tones = {
    regressions: "failed",
    differences: "failed",
    faults: "failed",
    fixes: "passed",
    unproven: "unproven",
  };
  const totals = ["cases", ...Object.keys(tones), "minor", "known"].filter(
    (key) => summary[key] || key === "regressions",
  );
  const group = (found, index) => {
    const heading = [
      severityTag(found),
      h("span.grow", `${found.cause} at `, h("code", found.path)),
      h("span.faint", counted(found.cases.length, "case")),
    ];
    const body = [h("p", found.message), finding(found)];
    return folded("part", heading, () => body, index === 0);
  };
  const roles = [...new Set(Object.values(soundness).flatMap(Object.keys))];
  const sound = Object.entries(soundness).map(([name, sides]) => [
    name,
    ...roles.map((role) => rateCell(sides[role]?.sound, sides[role]?.total)),
  ]);
  const agreed = Object.entries(agreement).map(([name, rate]) => [
    words(name),
    rateCell(rate.agreed, rate.total),
  ]);
  const ignoredPaths = ignored.map(({ path, times, why }) => [h("code", path), figure(times), why]);
  const noun = (key) => (summary[key] === 1 ? key.replace(/(?<=x)es$|s$/, "") : key);
  const total = (key) => [noun(key), figure(summary[key]), summary[key] ? tones[key] : ""];
  return [
    tiles(totals.map(total)),
    groups.length > 0 && panel("Differences", groups.map(group)),
    protocolMatrix(layer.checks),
    h(
      "div.pair.uneven",
      sound.length > 0 && panel("Cases without a fault", table(["Category", ...roles], sound)),
      agreed.length > 0 && panel("Agreement between the versions", table(["Stage", "Agreed"], agreed)),
    ),
    ignoredPaths.length > 0 &&
      folded("part", `Ignored: ${counted(ignoredPaths.length, "path")}`, () =>
        table(["Path", "Times", "Why"], ignoredPaths),
      ),
  ];
}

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
