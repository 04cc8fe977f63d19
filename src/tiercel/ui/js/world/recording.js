// The document's undo log, for the trace. While a test passes it only grows: copying.js reads it.

import { rootWatcher, rootsUnder } from "./dom.js";

const CHANGES = { subtree: true, childList: true, attributeOldValue: true, characterDataOldValue: true };
const STATEFUL = "input, textarea, select, dialog, [popover]";
const HEAVIEST_LOG = 60_000; // about one for each change, and for each element that only the log keeps alive
const MOST_FIELDS = 1000;
const MOST_STEPS = 500;
const MOST_TARGETS = 20;

export const wallClock = () => performance.timeOrigin + performance.now();

/** `batches` hold MutationRecords, and the earlier values of what `states` holds. `marks` are the driver's steps. */
export const tape = { born: wallClock(), batches: [], marks: [], states: new WeakMap(), cutAt: 0, version: 0, isOn: false };
export const passwordFields = new WeakSet();

const recorder = new MutationObserver((records) => addBatch(records));
let tapedRoots = new Set();
let seenRoots = new WeakSet();
let tapeWeight = 0;

function addBatch(records, at = wallClock()) {
  if (!records.length) return;
  const batch = { at, records, removed: [], weight: records.length };
  for (const record of records) {
    if (record.type !== "childList") {
      const old = record.oldValue;
      if (old === "password") passwordFields.add(record.target);
      batch.weight += (old?.length ?? 0) >> 8;
      continue;
    }
    const nodes = record.removedNodes;
    for (let index = nodes.length; index--; ) {
      const node = nodes[index];
      if (node.nodeType !== Node.ELEMENT_NODE) batch.weight += 1 + (node.length >> 8);
      else if (!node.isConnected) {
        recorder.observe(node, CHANGES); // the page may change it, and put it back
        batch.removed.push(node);
        batch.weight += 4 + (node.firstElementChild ? node.querySelectorAll("*").length : 0);
      }
    }
  }
  tape.batches.push(batch);
  tape.version++;
  if ((tapeWeight += batch.weight) > HEAVIEST_LOG) dropOldest();
}

function dropOldest() {
  let count = 0;
  while (tapeWeight > HEAVIEST_LOG / 2) tapeWeight -= tape.batches[count++].weight;
  tape.cutAt = tape.batches.splice(0, count).at(-1).at;
  recorder.disconnect();
  for (const node of [...liveRoots(), ...tape.batches.flatMap((one) => one.removed)]) recorder.observe(node, CHANGES);
}

function* liveRoots() {
  for (const reference of tapedRoots) {
    const root = reference.deref();
    if (root) yield root;
    else tapedRoots.delete(reference);
  }
}

/** Note what no attribute shows, such as a field's value. Null is the default. */
function noteStates(nodes, read, at = wallClock()) {
  const records = [];
  for (const target of nodes) {
    let known = tape.states.get(target);
    if (!known) tape.states.set(target, (known = {}));
    const now = read(target);
    for (const key in now) {
      if ((known[key] ?? null) === now[key]) continue;
      records.push({ type: "state", target, key, oldValue: known[key] ?? null });
      known[key] = now[key];
    }
  }
  addBatch(recorder.takeRecords(), at);
  addBatch(records, at);
}

function fieldState(element) {
  const tag = element.localName;
  if (tag === "select") return { selected: Array.from(element.selectedOptions ?? [], (one) => one.index).join() };
  if (tag !== "input" && tag !== "textarea") return { layer: element.matches(":modal") ? "modal" : element.matches(":popover-open") ? "popover" : null };
  const { type } = element;
  if (type === "checkbox" || type === "radio") return { checked: element.indeterminate ? "mixed" : element.checked };
  if (type === "password") passwordFields.add(element);
  return type === "hidden" || type === "file" ? {} : { value: element.value };
}

const scrollState = (node) => (node === document ? { left: scrollX || null, top: scrollY || null } : { left: node.scrollLeft || null, top: node.scrollTop || null });
const windowState = () => (window === top ? { url: location.href, width: innerWidth, height: innerHeight } : {});

/** A script changes these without any event. */
export function sampleStates(at = wallClock(), most = MOST_FIELDS) {
  const fields = [];
  for (const root of liveRoots()) {
    const found = root.querySelectorAll(STATEFUL);
    for (let index = 0; index < found.length && fields.length < most; index++) fields.push(found[index]);
  }
  noteStates(fields, fieldState, at);
  noteStates([document], windowState, at);
}

export const sampleScroll = (nodes, at) => noteStates(nodes, scrollState, at);

function noteEvent(event) {
  const [node] = event.composedPath();
  if (!tape.isOn) return;
  if (event.type === "scroll") sampleScroll([node]);
  else if (node.matches?.(STATEFUL)) noteStates([node], fieldState);
}

function recordRoot(root) {
  if (!tape.isOn || seenRoots.has(root)) return;
  seenRoots.add(root);
  tapedRoots.add(new WeakRef(root));
  recorder.observe(root, CHANGES);
  listenForStates(root);
}

export function listenForStates(root) {
  for (const type of ["input", "scroll", "toggle"]) root.addEventListener(type, noteEvent, { capture: true, passive: true });
}

export function startRecording() {
  if (tape.isOn) return;
  tape.isOn = true;
  tape.version++;
  rootWatcher.found = recordRoot;
  rootsUnder(document).forEach(recordRoot);
}

export function stopRecording() {
  recorder.disconnect();
  [tapedRoots, seenRoots, tapeWeight] = [new Set(), new WeakSet(), 0];
  Object.assign(tape, { batches: [], marks: [], isOn: false });
}

/** A request of this step has arrived. */
export function markStep(step) {
  startRecording();
  const last = tape.marks.at(-1);
  if (last?.step === step) return last;
  const mark = { step, at: wallClock(), targets: [] };
  sampleStates(mark.at);
  tape.version++;
  if (tape.marks.push(mark) > MOST_STEPS) tape.marks.shift();
  return mark;
}

/** An attempt has found these elements. With `ready`, input follows, so this is the page before the step. */
export function markTargets(mark, elements, ready) {
  if (elements.length) mark.targets = elements.slice(0, MOST_TARGETS);
  if (!ready) return;
  mark.acted = wallClock();
  mark.point = ready.x === undefined ? null : [ready.x, ready.y];
  const around = [document]; // their scroll events are yet to come
  for (let one = elements[0]; (one = one?.assignedSlot ?? one?.parentElement ?? one?.parentNode?.host); ) around.push(one);
  sampleScroll(around, mark.acted);
}
