// Parity: its findings, worst first, each with its cases; and its rates.

import { linkTo } from "./address.js";
import {
  command,
  counted,
  figure,
  folded,
  h,
  meter,
  panel,
  percent,
  table,
  tag,
  tiles,
  words,
} from "./dom.js";
import { sideBySide } from "./texts.js";

const SEVERITIES = ["critical", "major", "minor"];
const MOST_CASES = 1000;
const MOST_CASES_UNFOLDED = 12;

/** For sorting findings, and the checks that stand for them: the worst is lowest. */
export function gravity({ severity, kind, known } = {}) {
  const level = SEVERITIES.indexOf(severity);
  return level < 0 ? SEVERITIES.length : level + (known ? 20 : kind === "fix" ? 10 : 0);
}

export function finding(found) {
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

/** Finds the check that shows one case of a finding. A case with no failure is a check of its own name. */
function checkFinder(checks) {
  const byCase = new Map();
  for (const check of checks) {
    const name = check.extra?.case ?? check.id.replace(/^[^/]*::/, "");
    if (!byCase.has(name)) byCase.set(name, []);
    byCase.get(name).push(check);
  }
  const general = (path) => String(path).replaceAll(/\[\d+\]/g, "[]");
  return (name, found) => {
    const own = byCase.get(name) ?? [];
    const alike = own.filter(({ extra }) => extra?.cause === found.cause);
    return alike.find(({ extra }) => general(extra.path) === general(found.path)) ?? alike[0] ?? own[0];
  };
}

function caseLinks(found, checkOf) {
  const link = (name) => {
    const check = checkOf(name, found);
    return h("li", check ? linkTo("a", check.place, name) : name);
  };
  const list = () => h("ul.cases", found.cases.map(link));
  const title = counted(found.cases.length, "case");
  return found.cases.length > MOST_CASES_UNFOLDED ? folded("part", title, list) : panel(title, list());
}

function rateCell(good, total) {
  if (!total) return h("span.faint", "not compared");
  const share = good / total;
  return h("span.rated", meter(share), h("b", percent(share)), h("span.faint", `${good} of ${total}`));
}

/** A case's id is "protocol/name", and each of its failures adds ": cause". */
function protocolMatrix(checks) {
  const protocols = new Map();
  for (const check of checks) {
    const [, protocol, name] = /^(?:.*::)?([\w.-]+)\/([^:]+)/.exec(check.id) ?? [];
    if (!protocol) continue;
    if (!protocols.has(protocol)) protocols.set(protocol, new Map());
    if (protocols.get(protocol).get(name)?.verdict !== "failed") protocols.get(protocol).set(name, check);
  }
  // Not stops for Tab: there are hundreds, and the list of checks has each.
  const cell = ([name, { verdict, place }]) =>
    Object.assign(linkTo(`a.${verdict}`, place), { title: `${name}: ${verdict}`, tabIndex: -1 });
  const row = ([protocol, cases]) => [
    h("span.rated", protocol),
    rateCell([...cases.values()].filter(({ verdict }) => verdict === "passed").length, cases.size),
    h("span.cells", [...cases].slice(0, MOST_CASES).map(cell)),
  ];
  const rows = [...protocols].map(row);
  return rows.length > 0 && panel("Protocols", table(["Protocol", "Passed", "Cases"], rows));
}

export function parity({ summary, groups, soundness, agreement, ignored }, layer) {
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
  const checkOf = checkFinder(layer.checks);
  const worstFirst = groups.toSorted((one, other) => gravity(one) - gravity(other));
  const group = (found, index) => {
    const heading = [
      severityTag(found),
      h("span.grow", `${found.cause} at `, h("code", found.path)),
      h("span.faint", counted(found.cases.length, "case")),
    ];
    const body = [h("p", found.message), finding(found)];
    return folded("part.finding", heading, () => [body, caseLinks(found, checkOf)], index === 0);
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
    groups.length > 0 && panel("Differences, worst first", worstFirst.map(group)),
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
