// Finds the line of a log that a check's message points at.

const MOST_CLUES = 200;
const LOOKS_WRONG =
  /\b(error|exception|traceback|fatal|panic(ked)?|fail(ed|ure)?)\b|\w(Error|Exception)\b|" 5\d\d\b/i;
const SAYS_NONE = /\b(0|no) (errors?|fail(ed|ures?))\b|\.\.\. ok$|\bPASSED\b/gi;

/** Its lines, with and without a label such as "Uncaught in the page:", its quotations and its URLs. */
function cluesIn(message) {
  const said = message.slice(Math.max(0, message.search(/^E {2}/m))); // not the test's source
  const lines = said.split("\n").map((line) =>
    line
      .replace(/^E {2}/, "")
      .trim()
      .slice(0, 300),
  );
  const parts = (line) => [
    line,
    line.replace(/^[\w .]+: /, ""),
    ...[...line.matchAll(/"([^"]+)"|'([^']+)'/g)].map((found) => found[1] ?? found[2]),
    ...(line.match(/\bhttps?:\/\/[^\s"')]+/g) ?? []),
  ];
  return [...new Set(lines.flatMap(parts))]
    .filter((clue) => clue.length >= 8 && /\w/.test(clue))
    .slice(0, MOST_CLUES);
}

/**
 * `{ index, isQuoted }` of the best line: one that looks wrong and that the message quotes, else one that
 * looks wrong, else a quoted one. Of equals it takes the first, or the `latest`. Null if there is none.
 */
export function pointedAt(lines, message = "", { latest = false, looksWrong } = {}) {
  const clues = cluesIn(message);
  let best = { score: 0 };
  lines.forEach((line, index) => {
    const isQuoted = clues.some((clue) => line.includes(clue));
    const isWrong = looksWrong ? looksWrong(index) : LOOKS_WRONG.test(line.replace(SAYS_NONE, ""));
    const score = 2 * isWrong + isQuoted;
    if (score > best.score || (latest && score === best.score)) best = { score, index, isQuoted };
  });
  return best.score ? best : null;
}

/** The lines of an ACP transcript that the message quotes. `index` is the last of its first finding. */
export function quotedMessages(lines, message = "") {
  const sent = lines.map((line) => line.replace(/^ *[\d.]+ /, ""));
  const find = (from, quote) => {
    const start = quote.replace(/^E? +/, "").replace(/\.\.\. \(\S+ bytes\)$/, "");
    return sent.findIndex((line, index) => index >= from && line.startsWith(start));
  };
  // A finding's messages are in order, which tells equal lines apart.
  const locate = (quotes) => quotes.reduce((found, quote) => [...found, find(found.at(-1) ?? 0, quote)], []);
  const findings = (message.match(/(^E? +(->|<-) .*\n?)+/gm) ?? [])
    .map((quotes) => locate(quotes.trimEnd().split("\n")).filter((index) => index >= 0))
    .filter((found) => found.length);
  return { all: new Set(findings.flat()), index: findings[0]?.at(-1) };
}
