// Evidence files. Their names say what they are.

import {
  attachment,
  counted,
  duration,
  folded,
  h,
  hWith,
  mark,
  orElse,
  panel,
  scroller,
  table,
  tag,
} from "./dom.js";
import { comparison, picture } from "./pictures.js";
import { journey, listing, transcript } from "./texts.js";

const nameOf = (file) => file.path.split(/[\\/]/).at(-1);
const lineCount = (text) => (text.trim() ? text.trimEnd().split("\n").length : 0);

function part(title, size, build, { bad = 0, open = false } = {}) {
  const summary = [h("span", title), h("span.faint", size), bad > 0 && tag(`${bad} failed`, "failed")];
  return folded("part", summary, build, open || bad > 0);
}

function testSteps(text) {
  const step = ({ title, seconds, error, text: typed }) => {
    const failure = error && hWith("div.bad", { title: error }, error);
    const action = h("div.grow", h("code", title), typed && h("q", typed), failure);
    return h("li", mark(error ? "failed" : "passed"), action, h("span.faint", duration(seconds)));
  };
  const list = scroller("ol.steps", JSON.parse(text).map(step));
  requestAnimationFrame(() => list.scrollTo(0, list.scrollHeight)); // the last step is the one that failed
  return list.children.length > 0 && panel("Steps", list);
}

function requests(text) {
  const all = JSON.parse(text);
  const isBad = (one) => Boolean(one.failure) || one.status >= 400;
  const verdict = (one) => (isBad(one) ? "failed" : one.status ? "passed" : "skipped");
  const row = (one) => [
    tag(String(one.status ?? one.failure ?? "pending"), verdict(one)),
    one.method,
    [h("code", one.url), one.status && one.failure && h("div.faint", one.failure)],
    one.type,
  ];
  const rows = all.map(row);
  return part("Requests", all.length, () => table(["Status", "Method", "URL", "Type"], rows), {
    bad: all.filter(isBad).length,
  });
}

function bridgeEvents(text) {
  const row = ({ name, data }) => [name, data !== null && h("code", JSON.stringify(data))];
  const rows = JSON.parse(text).map(row);
  return part("Bridge events", rows.length, () => table(["Event", "Data"], rows));
}

function consoleLog(text) {
  const body = () => (text ? listing(text) : h("p.note", "The page logged nothing."));
  return part("Console", lineCount(text), body, { open: /^\[(page)?error\]/m.test(text) });
}

const FILE_VIEWS = [
  [/^console(-\d+)?\.txt$/, consoleLog],
  [/^requests(-\d+)?\.json$/, requests],
  [/^events(-\d+)?\.json$/, bridgeEvents],
  [/^steps(-\d+)?\.json$/, testSteps],
  [/^journey-report(-\d+)?\.md$/, journey],
  [
    /-transcript(-\w+)?\.txt$/,
    (text, name) => part(name, counted(lineCount(text), "message"), () => transcript(text), { open: true }),
  ],
];

function showFile(file) {
  const name = nameOf(file);
  if (file.text === undefined) return picture(file, name);
  const note = () => h("p.note", file.path, file.note && `: ${file.note}`);
  const plain = () => part(name, counted(lineCount(file.text), "line"), () => [listing(file.text), note()]);
  const [, view] = FILE_VIEWS.find(([pattern]) => pattern.test(name)) ?? [];
  return view ? orElse(() => [view(file.text, name), file.note && note()], plain) : plain();
}

/** `shownElsewhere` are the numbers of files that the check's fields show. */
export function showFiles(numbers, shownElsewhere = []) {
  const files = numbers.filter((number) => !shownElsewhere.includes(number)).map(attachment);
  const take = (test) => {
    const index = files.findIndex(test);
    return index < 0 ? undefined : files.splice(index, 1)[0];
  };
  const differences = files
    .filter((file) => file.image && /expected(-\d+)?\.png$/.test(file.path))
    .map((expected) => {
      const sibling = (word) => (file) =>
        file.image && file.path === expected.path.replace(/expected(?=(-\d+)?\.png$)/, word);
      const actual = take(sibling("actual"));
      if (!actual) return null;
      take((file) => file === expected);
      return panel("Image difference", comparison(expected, actual, take(sibling("diff"))));
    });
  const steps = take((file) => nameOf(file) === "steps.json");
  const page = take((file) => nameOf(file) === "page.png");
  const screenshot = page && panel("Screenshot", picture(page, "The page when the test failed"));
  const visit = (steps || page) && h("div.pair", steps && showFile(steps), screenshot);
  const story = take((file) => nameOf(file) === "journey-report.md");
  return [differences, visit, story && showFile(story), files.map(showFile)];
}
