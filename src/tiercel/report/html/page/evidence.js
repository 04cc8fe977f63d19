// Evidence files. Their names say what they are.

import { viewState } from "./address.js";
import { pointedAt } from "./clues.js";
import {
  attachment,
  command,
  counted,
  duration,
  firstLine,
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
import { openedAt } from "./lists.js";
import { comparison, picture } from "./pictures.js";
import { journey, listing, logListing, transcript } from "./texts.js";
import { traceViewer } from "./trace.js";

const SCREENSHOT_NAME = /^((.*-)?page(-\d+)?|test-failed-\d+)\.png$/;
const TRACE_NAME = /^trace(-\d+)?\.json$/;
const ALSO_IN_A_TRACE = /^(context-\d+-)?(console(-\d+)?\.txt|(requests|events|steps)(-\d+)?\.json)$/;

const folderOf = (file) => file.path.slice(0, -nameOf(file).length);
const nameOf = (file) => file.path.split(/[\\/]/).at(-1);
const lineCount = (text) => (text.trim() ? text.trimEnd().split("\n").length : 0);

const titled = (title, name) =>
  title + (/^context-(\d+)-/.exec(name)?.[1].replace(/^/, " of context ") ?? "");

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
  const list = openedAt(scroller("ol.steps", JSON.parse(text).map(step))); // the last one failed
  return list.children.length > 0 && panel("Steps", list);
}

function requests(text, name, message) {
  const all = JSON.parse(text);
  const isBad = (one) => Boolean(one.failure) || one.status >= 400;
  const verdict = (one) => (isBad(one) ? "failed" : one.status ? "passed" : "skipped");
  const row = (one) => [
    tag(String(one.status ?? one.failure ?? "pending"), verdict(one)),
    one.method,
    [h("code", one.url), one.status && one.failure && h("div.faint", one.failure)],
    one.type,
  ];
  const body = () => {
    const list = table(["Status", "Method", "URL", "Type"], all.map(row));
    const urls = all.map((one) => String(one.url));
    const found = pointedAt(urls, message, { latest: true, looksWrong: (index) => isBad(all[index]) });
    const start = list.querySelector("tbody").children[found?.index];
    start?.classList.add("pointed");
    return openedAt(list, start);
  };
  return part(titled("Requests", name), all.length, body, { bad: all.filter(isBad).length });
}

function bridgeEvents(text, name) {
  const row = ({ name, data }) => [name, data !== null && h("code", JSON.stringify(data))];
  const rows = JSON.parse(text).map(row);
  return part(titled("Bridge events", name), rows.length, () => table(["Event", "Data"], rows));
}

function consoleLog(text, name, message) {
  const lines = text.split("\n");
  const options = { latest: true, looksWrong: (index) => /^\[(page)?error\]/.test(lines[index]) };
  const body = () => (text ? logListing(text, message, options) : h("p.note", "The page logged nothing."));
  return part(titled("Console", name), lineCount(text), body, { open: /^\[(page)?error\]/m.test(text) });
}

const FILE_VIEWS = [
  [/^(context-\d+-)?console(-\d+)?\.txt$/, consoleLog],
  [/^(context-\d+-)?requests(-\d+)?\.json$/, requests],
  [/^(context-\d+-)?events(-\d+)?\.json$/, bridgeEvents],
  [/^steps(-\d+)?\.json$/, testSteps],
  [/^journey-report(-\d+)?\.md$/, journey],
  [
    /-transcript(-\w+)?\.txt$/,
    (text, name, message) =>
      part(name, counted(lineCount(text), "message"), () => transcript(text, message), { open: true }),
  ],
];

/** A log opens at what went wrong: in that of a service, which outlives a test, the latest such line. */
function textFile(file, message, mayOpen) {
  const name = nameOf(file);
  const isLog = /\.(log|txt)$/.test(name);
  const options = { latest: /^service-|stderr/.test(name) };
  const found = isLog && pointedAt(file.text.split("\n"), message, options);
  const body = () => [isLog ? logListing(file.text, message, options) : listing(file.text), fileNote(file)];
  const open = mayOpen && Boolean(found) && name !== "output.log" && (found.isQuoted || options.latest);
  return part(name, counted(lineCount(file.text), "line"), body, { open });
}

const fileNote = (file) => h("p.note", file.path, file.note && `: ${file.note}`);

function linkedFile(file) {
  const link = hWith(
    "a",
    { href: file.link, target: "_blank", rel: "noreferrer", title: file.path },
    nameOf(file),
  );
  return h(
    "p.linked",
    h("b", file.command ? "Playwright trace" : "Video"),
    link,
    file.command && command(file.command),
  );
}

function showFile(file, message, mayOpen = true) {
  const name = nameOf(file);
  if (file.link) return linkedFile(file);
  if (file.text === undefined) return picture(file, name);
  const plain = () => textFile(file, message, mayOpen);
  const [, view] = FILE_VIEWS.find(([pattern]) => pattern.test(name)) ?? [];
  return view ? orElse(() => [view(file.text, name, message), file.note && fileNote(file)], plain) : plain();
}

/** The files of one attempt. `addressOf(name)` gives a place in the address, if there is one. */
function showEvidence(numbers, message, addressOf) {
  let files = numbers.map(attachment);
  const takeAll = (test) => {
    const taken = files.filter(test);
    files = files.filter((file) => !taken.includes(file));
    return taken;
  };
  const take = (test) => {
    const first = files.find(test);
    return takeAll((file) => file === first)[0];
  };
  const difference = (expected) => {
    const sibling = (word) => (file) =>
      file.image && file.path === expected.path.replace(/expected(?=(-\d+)?\.png$)/, word);
    const actual = take(sibling("actual"));
    if (!actual) return null;
    take((file) => file === expected);
    return panel("Image difference", comparison(expected, actual, take(sibling("diff"))));
  };
  const viewer = (trace, index, all) => {
    const isBeside = (file) => folderOf(file) === folderOf(trace);
    takeAll((file) => isBeside(file) && ALSO_IN_A_TRACE.test(nameOf(file)));
    const isAlone = all.filter(isBeside).length === 1;
    const screenshot =
      isAlone && take((file) => isBeside(file) && file.image && SCREENSHOT_NAME.test(nameOf(file)));
    const build = () => traceViewer(trace, screenshot, address);
    const address = addressOf(index ? `step${index + 1}` : "step");
    return index ? part("Another trace", trace.path, build, { open: Boolean(address?.get()) }) : build();
  };
  const differences = files
    .filter((file) => file.image && /expected(-\d+)?\.png$/.test(file.path))
    .map(difference);
  const traces = takeAll((file) => file.trace).map(viewer);
  const unusable = takeAll((file) => TRACE_NAME.test(nameOf(file)) && file.text === undefined).map(fileNote);
  const steps = take((file) => nameOf(file) === "steps.json");
  const page = !traces.length && take((file) => /^(page|test-failed-1)\.png$/.test(nameOf(file)));
  const screenshot = page && panel("Screenshot", picture(page, "The page when the test failed"));
  const visit = (steps || page) && h("div.pair", steps && showFile(steps), screenshot);
  const others = takeAll((file) => file.image && SCREENSHOT_NAME.test(nameOf(file))).map((file) =>
    showFile(file),
  );
  const story = take((file) => nameOf(file) === "journey-report.md");
  // The whole log has other tests' errors too.
  const hasOwnPart = (log) =>
    files.some((file) => nameOf(file) === `${nameOf(log).slice(0, -4)}-in-test.log`);
  return [
    differences,
    traces,
    unusable,
    visit,
    others.length > 0 && panel("Other screenshots", h("div.thumbnails", others)),
    story && showFile(story),
    files.map((file) => showFile(file, message, !hasOwnPart(file))),
  ];
}

function failedAttempts(check, addressOf) {
  const attempt = ({ message, seconds, files }, index) => {
    const addressIn = (name) => addressOf(`attempt${index + 1}-${name}`);
    const summary = [
      mark("failed"),
      h("b", `Attempt ${index + 1} failed`),
      h("span.gist", firstLine(message)),
      seconds > 0 && h("span.faint", duration(seconds)),
    ];
    const body = () => [message && logListing(message, ""), showEvidence(files, message, addressIn)];
    // A test that passed in the end has nothing else to show.
    const open = (index === 0 && check.verdict === "passed") || Boolean(addressIn("step")?.get());
    return folded("part.attempt", summary, body, open);
  };
  return check.extra.failed_attempts.map(attempt);
}

/** `shownElsewhere` are the numbers of files that the check's fields show. A layer has no `check`. */
export function showFiles(numbers, shownElsewhere = [], check = {}) {
  const addressOf = (name) => (check.place ? viewState(check, name) : undefined);
  const attempts = orElse(() => failedAttempts(check, addressOf));
  const taken = [
    ...shownElsewhere,
    ...(attempts ? check.extra.failed_attempts.flatMap((one) => one.files) : []),
  ];
  return [
    showEvidence(
      numbers.filter((number) => !taken.includes(number)),
      check.message,
      addressOf,
    ),
    attempts,
  ];
}
