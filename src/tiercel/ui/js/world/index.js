// The entry of our isolated world, where neither the page's CSP nor its patched globals reach.

import { HANDLE_GONE, keptValues, receiveNodes, releaseKept, shareNodes } from "../kept.js";
import { ACTIONS, NOTHING } from "./actions.js";
import { copyPage, handOver, recordDocument } from "./copying.js";
import { Refusal, closedRoots, controlOf, describe, report, rootWatcher, selectAll } from "./dom.js";
import { boxes, freeze, layering, thaw, view } from "./freezing.js";
import { disarm, expectPresses, expectsKeys, makeChange, postGuard } from "./guard.js";
import { explain } from "./misses.js";
import { observe } from "./probes.js";
import { Ambiguity, SEARCHES, lastResolved, resolve, resolveOne } from "./query.js";
import { markStep, markTargets, startRecording, stopRecording } from "./recording.js";
import { fitting, ids, selectorOf, sight, survey } from "./survey.js";
import { firstPaint, holdsStill, nextChange, nextFrame, queuedTasks, watchMotion } from "./waiting.js";

const LOADING = { waiting: ["the page is still loading"] };

const HANDOVER_MS = 250; // an app may show an element beside its replacement for a moment

let held = null;
let latest = null;
let latestPrint = null;

/** Keep an element for the driver to take by reference. */
function hold({ steps, purpose }) {
  const element = resolveOne(steps);
  if (!element) return document.readyState === "loading" ? LOADING : NOTHING;
  held = purpose === "files" ? controlOf(element) : element;
  if (purpose === "files" && held.type !== "file") throw new Refusal(`${describe(held)} is not a file input`);
  if (purpose !== "frame") return { value: { multiple: held.multiple } };
  if (!element.matches("iframe, frame")) throw new Refusal(`${describe(element)} is not an iframe`);
  if (element.loading === "lazy") element.scrollIntoViewIfNeeded();
  return { value: { loads: element.hasAttribute("srcdoc") || !/^(about:|javascript:|$)/.test(element.src) } };
}

/** Make handles for the one element, or for `every` match. */
function pin({ steps, id, every }) {
  const elements = every ? resolve(steps) : [resolveOne(steps)].filter(Boolean);
  if (document.readyState === "loading" && !elements.length) return LOADING;
  if (!every && !elements.length) return NOTHING;
  return { value: { count: elements.length, shared: shareNodes(id, elements) } };
}

async function still({ steps }) {
  const element = resolveOne(steps);
  if (!element) return NOTHING;
  return (await holdsStill(element, () => resolveOne(steps))) ? { value: null } : { waiting: ["it is moving"], again: true };
}

/** The step of a handle. A text node stands for its element. */
SEARCHES.pinned = (_, { key }) => {
  const node = keptValues.get(key);
  if (!node || (node.ownerDocument ?? node) !== document) throw new Refusal(HANDLE_GONE);
  return [node.nodeType === Node.TEXT_NODE ? node.parentElement : node].filter(Boolean);
};

/** A handle cannot be found again, so there is nothing to wait for. */
function checkAttached([step]) {
  if (step?.attached && keptValues.get(step.key)?.isConnected === false) throw new Refusal("Element is not attached to the DOM");
}

/** With `changed`, answers once the answer differs from the last one. Absence from a half-parsed document proves nothing. */
async function watch(request) {
  const seen = observe(request);
  seen.value = await seen.value;
  if (document.readyState === "loading" && (!seen.count || request.every)) return LOADING;
  const print = JSON.stringify(seen);
  if (print === latestPrint && request.changed) return { waiting: [], absent: !seen.count };
  latestPrint = print;
  return { value: seen };
}

const OPERATIONS = {
  ...ACTIONS, hold, pin, still, watch,
  boxes, explain, fitting, freeze, ids, selectorOf, sight, survey, thaw, view,
  frame: async () => ({ value: (await nextFrame()) ?? null }),
};

/** Tell the trace what the request's own locator has found. */
function noteAttempt(mark, { op, steps, aims }, result) {
  if (!mark || !aims || !steps.length || lastResolved.steps !== steps) return;
  markTargets(mark, lastResolved.elements, /^(point|fill|focus|select)$/.test(op) && result?.value);
}

/** Try an operation until it succeeds, `ms` have passed, or a newer request takes its place. */
async function run(request) {
  latest = request;
  const isCurrent = () => latest === request;
  const end = performance.now() + request.ms;
  let settled;
  const mark = request.step && markStep(request.step);
  disarm(false);
  for (;;) {
    const start = performance.now();
    let result;
    try {
      checkAttached(request.steps ?? []);
      result = await OPERATIONS[request.op](request, isCurrent);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const left = error instanceof Ambiguity && request.ms > 0 ? (settled ??= start + HANDOVER_MS) - start : 0;
      if (left > 0) await nextChange(left, performance.now() - start);
      if (left > 0 && isCurrent()) continue;
      return { refusal: error.message };
    } finally {
      noteAttempt(mark, request, result);
    }
    const now = performance.now();
    if (!result.waiting || now >= end) return result;
    if (!result.again) await nextChange(end - now, now - start);
    if (!isCurrent()) return result;
  }
}

/** The page's own world passes each closed root over with a marker, as main/hooks.js explains. */
function receiveClosedRoots() {
  addEventListener("tiercel:marker", ({ relatedTarget: marker }) => {
    marker.addEventListener("tiercel:placed", () => keepRoot(marker.getRootNode()));
  });
}

function keepRoot(root) {
  closedRoots.set(root.host, root);
  rootWatcher.found(root);
}

function listen() {
  postGuard();
  watchMotion();
  receiveClosedRoots();
  if (options.trace) recordDocument();
}

/** Firefox keeps the window of a frame's first document for the next, and with it our listeners. */
function followDocument() {
  globalThis.__tiercelWorld.document = document;
  stopRecording();
  listen();
}

function write(html, until) {
  document.open(); // it removes every listener
  listen();
  const loaded = new Promise((resolve) => addEventListener(until, () => resolve(), { once: true }));
  document.write(html);
  document.close();
  return until ? loaded : undefined;
}

if (globalThis.__tiercelWorld?.document !== document) {
  globalThis.__tiercelWorld = {
    document,
    run,
    copyPage,
    expectPresses,
    expectsKeys,
    firstPaint,
    followDocument,
    handOver,
    iframes: () => selectAll(document, "iframe, frame"),
    keepRoot,
    layering,
    makeChange,
    queuedTasks,
    releaseKept,
    startRecording,
    stopRecording,
    write,
    take: () => [held, (held = null)][0],
    settle: (expected) => ((latest = null), disarm(expected)),
  };
  listen();
  receiveNodes();
}
report({ kind: "world" });
