// The fields that commands put on a layer: parity's matrix, command coverage, what the history says.

import {
  counted,
  figure,
  folded,
  h,
  hWith,
  mark,
  meter,
  moment,
  panel,
  percent,
  table,
  tag,
  tiles,
  VERDICTS,
  words,
} from "./dom.js";
import { finding, severityTag, showFields } from "./fields.js";
import { listing } from "./texts.js";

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
