// A reporter for @playwright/test, which runs beside the project's own. playwright.py reads its events.
// It is copied to node_modules/ in the layer's private folder, where Playwright does not compile it.
// Each Node process of the layer preloads it, to notice a run that ends before it has any reporter.
const fs = require("fs");
const path = require("path");

const FOLDER = path.dirname(__dirname);
const RESULTS = path.join(FOLDER, "results.jsonl");
const PRELOAD = / ?--require "[^"]*tiercel-reporter\.cjs"/;
const LONGEST_TEXT = 200000;
const LARGEST_FILE = 64 << 20; // as in project/attachments.py
const SUFFIXES = {
  "application/json": ".json",
  "application/zip": ".zip",
  "image/jpeg": ".jpg",
  "image/png": ".png",
  "text/plain": ".txt",
};

/** Far more than a message keeps of either end, so that no secret that is cut here is ever shown. */
function bounded(text) {
  const half = LONGEST_TEXT / 2;
  return text.length > LONGEST_TEXT ? `${text.slice(0, half)}\n${text.slice(-half)}` : text;
}

function describe(error) {
  const frames = (error.stack || "").split("\n").filter((line) => /^ {4}at /.test(line));
  if (!frames.length && error.location) frames.push(`    at ${error.location.file}:${error.location.line}`);
  const stack = frames.join("\n").split(process.cwd() + path.sep).join("");
  const cause = error.cause && `Caused by: ${describe(error.cause)}`;
  const said = (error.message || error.value || "").trimEnd();
  return bounded([said, error.snippet, stack, cause].filter(Boolean).join("\n\n"));
}

/** Keep a file while it is there: Playwright empties its output folder when it next starts. */
function keep({ name, contentType, path: source, body }, folder, outputDir) {
  // The path of an expected image is that of its baseline, so only the name says what it is.
  const isNamed = !source || (path.extname(name) && path.extname(name) === path.extname(source));
  const suffix = source || path.extname(name) ? "" : SUFFIXES[contentType] || "";
  const file = (isNamed ? name + suffix : path.basename(source)).replace(/[^\p{L}\p{N}_.-]/gu, "_").slice(-80);
  try {
    if (source) {
      const inOutput = fs.realpathSync(source).startsWith(fs.realpathSync(outputDir) + path.sep);
      const isBaseline = /-expected\.\w+$/.test(name) && fs.lstatSync(source).isFile();
      if (!(inOutput || isBaseline) || fs.statSync(source).size > LARGEST_FILE) return source;
    }
    fs.mkdirSync(folder, { recursive: true });
    let target = path.join(folder, file);
    for (let n = 2; fs.existsSync(target); n++) target = path.join(folder, `${n}-${file}`);
    if (source) fs.copyFileSync(source, target);
    else fs.writeFileSync(target, body || "");
    return target;
  } catch {
    return source || file; // the reader notes that it is missing
  }
}

const Reporter = class {
  constructor() {
    // A Playwright that a test starts is not this layer's.
    delete process.env.PW_TEST_REPORTER;
    process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || "").replace(PRELOAD, "");
    this.run = require("crypto").randomUUID();
    this.numbers = new Map();
    this.write("start", { arguments: process.argv.slice(2) });
  }

  write(event, fields) {
    if (process.argv[2] !== "test") return; // merge-reports replays runs, which may be old ones
    const line = JSON.stringify({ event, run: this.run, ...fields });
    fs.appendFileSync(RESULTS, `${line}\n`);
  }

  printsToStdio() {
    return false;
  }

  onBegin(config, root) {
    this.updateSnapshots = config.updateSnapshots;
    const projects = root.suites.map((suite) => suite.project());
    const helpers = new Set(projects.flatMap((one) => [...(one.dependencies || []), one.teardown]));
    for (const test of root.allTests()) {
      const [, project, file, ...titles] = test.titlePath();
      let focus = test;
      while (focus && !focus._only) focus = focus.parent;
      this.numbers.set(test, this.numbers.size);
      this.write("test", {
        number: this.numbers.get(test),
        project,
        file: file.split(path.sep).join("/"),
        title: titles.filter(Boolean).join(" › "),
        place: `${path.relative(".", test.location.file)}:${test.location.line}`,
        isSetup: helpers.has(project),
        isFocused: Boolean(focus),
      });
    }
  }

  onTestEnd(test, result) {
    const number = this.numbers.get(test);
    const folder = path.join(FOLDER, "attachments", this.run, `${number}`, `attempt-${result.retry + 1}`);
    const note = test.annotations.find(({ type }) => ["skip", "fixme", "fail"].includes(type));
    this.write("attempt", {
      number,
      status: result.status,
      expected: test.expectedStatus,
      note: note ? bounded(`${note.description || note.type}`) : "",
      milliseconds: result.duration,
      errors: result.errors.slice(0, 20).map(describe),
      stdout: bounded(result.stdout.join("")),
      stderr: bounded(result.stderr.join("")),
      files: result.attachments.map((one) => keep(one, folder, test.parent.project().outputDir)),
    });
  }

  onError(error) {
    this.write("error", { message: describe(error) });
  }

  onEnd({ status }) {
    this.write("end", { status, updateSnapshots: this.updateSnapshots });
  }
};

const written = () => (fs.existsSync(RESULTS) ? fs.statSync(RESULTS).size : 0);

if (process.argv[2] === "test" && /[\\/]@?playwright(-core)?([\\/](test[\\/])?cli\.js)?$/.test(process.argv[1])) {
  const before = written(); // some versions do the work in a child
  process.on("exit", (code) => {
    if (!code || !process.env.PW_TEST_REPORTER || written() > before) return;
    const reporter = new Reporter();
    const command = ["playwright", ...process.argv.slice(2)].join(" ");
    reporter.onError({ message: `"${command}" exited with ${code} before it found any test. The log says why.` });
    reporter.onEnd({ status: "failed" });
  });
}

module.exports = Reporter;
