// Captured text: messages, logs, transcripts, journeys, and two values side by side.

import { pointedAt, quotedMessages } from "./clues.js";
import { folded, h, mark, orElse, panel, scroller, tag } from "./dom.js";
import { openedAt } from "./lists.js";

const MOST_TINTED_LINES = 3000;
const MOST_CELLS_TO_ALIGN = 1e6;
const TINTS = [
  [/^E( {2}|$)|^\[(page)?error\]|^error(\[\w+\])?:/, "bad"],
  [/^\[warning\]|^warning:/, "warn"],
  [/^> |^\$ /, "strong"],
  [/^-{3,} |^_ _ |^\[\.\.\.\]$/, "faint"],
];

function tintedLine(line) {
  const tint = TINTS.find(([pattern]) => pattern.test(line));
  return tint ? h(`span.${tint[1]}`, `${line}\n`) : `${line}\n`;
}

const tintedLines = (lines) =>
  lines.length > MOST_TINTED_LINES ? `${lines.join("\n")}\n` : lines.map(tintedLine);

export const listing = (text) => scroller("pre", tintedLines(text.trimEnd().split("\n")));

/** A listing that opens at the line that `message` points at, or else at its end. See `pointedAt`. */
export function logListing(text, message, options) {
  const lines = text.trimEnd().split("\n");
  const { index } = pointedAt(lines, message, options) ?? {};
  if (index === undefined) return openedAt(listing(text));
  const line = h("span.pointed", tintedLine(lines[index]));
  return openedAt(
    scroller("pre", tintedLines(lines.slice(0, index)), line, tintedLines(lines.slice(index + 1))),
    line,
  );
}

function gist(body) {
  const update = body.params?.update;
  const detail = update ?? body.error ?? body.params ?? body.result;
  return update?.content?.text ?? update?.title ?? body.error?.message ?? JSON.stringify(detail) ?? "";
}

/** ACP, a message a line: seconds, an arrow, and JSON. It opens at the one that `about` quotes. */
export function transcript(text, about) {
  const lines = text.split("\n").filter(Boolean);
  const quoted = quotedMessages(lines, about);
  const asked = new Map();
  const message = (line, index) => {
    const [, at, arrow, raw] = /^ *([\d.]+) (->|<-) (.*)$/s.exec(line) ?? [];
    if (!at) return h("p.note", line);
    const [sender, other] = arrow === "->" ? ["client", "agent"] : ["agent", "client"];
    const body = orElse(() => JSON.parse(raw));
    if (body?.method && "id" in body) asked.set(`${sender} ${body.id}`, body.method);
    const request = asked.get(`${other} ${body?.id}`) ?? "an unknown request";
    const answer = `${body?.error ? "error" : "result"} of ${request}`;
    const unread = /\(\S+ bytes\)$/.test(raw) ? "truncated" : "not a message";
    const title = body ? (body.params?.update?.sessionUpdate ?? body.method ?? answer) : unread;
    const summary = [
      h("span.faint", `${at} s`),
      h("span.sender", arrow === "->" ? "client →" : "← agent"),
      h(body?.error ? "b.bad" : "b", String(title)),
      h("span.gist", String(body ? gist(body) : raw).slice(0, 300)),
    ];
    // The line as it was sent: parsing it again would hide a repeated key or round a long number.
    const spec = `message.${sender}${quoted.all.has(index) ? ".pointed" : ""}`;
    return folded(spec, summary, () => listing(raw), index === quoted.index);
  };
  const rows = lines.map(message);
  const start = rows[quoted.index] ?? rows.findLast((row) => row.querySelector("b.bad"));
  return openedAt(scroller("div.transcript", rows), start);
}

/** journey-report.md: headings, fenced blocks and plain lines. */
export function journey(text) {
  const plain = (line) => line.replace(/\\(.)/g, "$1");
  const sections = [{ title: "", parts: [] }];
  for (const [line, fence, code] of text.matchAll(/^(`{3,})text\n([^]*?)\n\1$|^.+$/gm)) {
    if (fence) sections.at(-1).parts.push(listing(code));
    else if (/^##? /.test(line)) sections.push({ title: plain(line.replace(/^#+ /, "")), parts: [] });
    else if (!line.startsWith("Verdict: "))
      sections.at(-1).parts.push(h("p.note", plain(line.replace(/^- /, ""))));
  }
  const section = ({ title, parts }) => {
    const [, name, verdict, time] = /^(\d+\. .*): (\w+) \(([\d.]+ s)\)$/.exec(title) ?? [];
    const summary = name ? [mark(verdict), h("span.grow", name), h("span.faint", time)] : title;
    const body = () => (parts.length ? parts : h("p.note", "This step printed nothing."));
    return folded("part", summary, body, verdict !== "passed" && parts.length > 0);
  };
  const [, goal, ...rest] = sections;
  return panel(`Journey: ${goal.title}`, goal.parts, rest.map(section));
}

/** Which lines of each side are outside their longest common subsequence. */
function changedLines(left, right) {
  const changed = [new Set(left.keys()), new Set(right.keys())];
  if (left.length * right.length > MOST_CELLS_TO_ALIGN) return [new Set(), new Set()];
  const common = Array.from({ length: left.length + 1 }, () => new Uint16Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      common[i][j] =
        left[i] === right[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < left.length && j < right.length;) {
    if (left[i] === right[j]) {
      changed[0].delete(i++);
      changed[1].delete(j++);
    } else if (common[i + 1][j] >= common[i][j + 1]) i++;
    else j++;
  }
  return changed;
}

/** `sides` has `old`, `new` and perhaps `expected`, as text; `right` names the one that is right. */
export function sideBySide(sides, right) {
  const lines = [sides.old.split("\n"), sides.new.split("\n")];
  const changed = changedLines(...lines);
  const side = (name, index) => {
    const tint = !["old", "new"].includes(right) ? "unproven" : right === name ? "passed" : "failed";
    const shown = lines[index].map((line, at) =>
      changed[index].has(at) ? h(`mark.${tint}`, `${line}\n`) : `${line}\n`,
    );
    return h("div", h("h4", name, right === name && tag("correct", "passed")), scroller("pre", shown));
  };
  const third = ![undefined, "null", sides.old, sides.new].includes(sides.expected);
  return h(
    "div.sides",
    ["old", "new"].map(side),
    third && h("div", h("h4", "expected"), listing(sides.expected)),
  );
}
