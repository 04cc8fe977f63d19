// The document's undo log, for the trace. While a test passes it only grows: copying.js reads it.

import { focusedElement, rootWatcher, rootsUnder } from "./dom.js";

const CHANGES = { subtree: true, childList: true, attributeOldValue: true, characterDataOldValue: true };
export const STATEFUL = "input, textarea, select, dialog, [popover]";
const HEAVIEST_LOG = 60_000; // about one for each change, and for each element that only the log keeps alive
const MOST_WATCHED = 400; // removed elements: each slows every later call of the observer
const LONGEST_FRAME_MS = 40;
const MOST_FIELDS = 1000;
const MOST_STEPS = 500;
const MOST_TARGETS = 20;

const COARSEST_CLOCK_MS = 3;
let lastReading = 0;

/** WebKit's clock is too coarse to order our steps, so it never reads earlier than the driver's latest call. */
export function wallClock() {
  const [now, sent] = [performance.timeOrigin + performance.now(), globalThis.__tiercelChannel?.sentAt()];
  return sent ? (lastReading = Math.max(now, lastReading + 0.001, sent - now < COARSEST_CLOCK_MS ? sent : 0)) : now;
}

/** `batches` hold MutationRecords, and the earlier values of what `states` holds. `marks` are the driver's steps. */
export const tape = { born: wallClock(), batches: [], marks: [], states: new WeakMap(), cutAt: 0, version: 0, isOn: false };
export const passwordFields = new WeakSet();

const recorder = new MutationObserver((records) => addBatch(records));
let tapedRoots = new Set();
let seenRoots = new WeakSet();
let tapeWeight = 0;
let watched = [];
let pointed = null;
const holders = { hover: null, focus: null };
let fields = null; // until the next change of the tree

/** What a removed node keeps alive. */
function weightOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return 1 + (node.length >> 8);
  if (node.isConnected) return 1;
  let weight = 4;
  for (const root of tapedRoots.size > 1 ? rootsUnder(node) : [node]) {
    const markup = root.outerHTML ?? root.innerHTML;
    weight += (markup.length >> 8) + (root.firstElementChild ? root.querySelectorAll("*").length : 0);
    if (!markup.includes("<canvas")) continue;
    for (const one of [root, ...root.querySelectorAll("canvas")]) weight += one.localName === "canvas" ? (one.width * one.height) >> 9 : 0;
  }
  return weight;
}

/** Whether it only moves again what has just moved. The earlier batch then undoes both. */
function isNextFrame(records, at) {
  const last = tape.batches.at(-1);
  if (last?.version !== tape.version || last.records.length !== records.length || at - last.until > LONGEST_FRAME_MS) return false;
  const repeats = ({ attributeName: name, target }, index) =>
    target === last.records[index].target && name === last.records[index].attributeName && (name === "style" || (name && target instanceof SVGElement));
  return records.every(repeats);
}

function addBatch(records, at) {
  if (!records.length) return;
  at ??= wallClock();
  if (isNextFrame(records, at)) return void (tape.batches.at(-1).until = at);
  let weight = records.length;
  for (const record of records) {
    if (record.type !== "childList") {
      const old = record.oldValue;
      if (old === "password") passwordFields.add(record.target);
      if (record.attributeName === "popover") fields = null;
      weight += old?.length >> 8;
      continue;
    }
    fields = null;
    const nodes = record.removedNodes;
    const count = nodes.length;
    if (count > HEAVIEST_LOG / 8) weight += HEAVIEST_LOG;
    for (let index = 0; index < count && weight <= HEAVIEST_LOG; index++) {
      const node = nodes[index];
      weight += weightOf(node);
      if (watched.length > MOST_WATCHED || node.nodeType !== Node.ELEMENT_NODE || node.isConnected) continue;
      recorder.observe(node, CHANGES); // the page may change it, and put it back
      watched.push(node);
    }
  }
  tape.batches.push({ at, until: at, records, weight, version: ++tape.version });
  if ((tapeWeight += weight) > HEAVIEST_LOG) dropOldest();
  else if (watched.length > MOST_WATCHED) watchOnly(watched.slice(-MOST_WATCHED / 4));
}

function dropOldest() {
  let count = 0;
  while (tapeWeight > HEAVIEST_LOG / 2) tapeWeight -= tape.batches[count++].weight;
  tape.cutAt = tape.batches.splice(0, count).at(-1).until;
  for (const mark of tape.marks) if (mark.at < tape.cutAt) mark.targets = mark.targets.filter((one) => one.isConnected);
  for (const key in holders) if (!holders[key]?.isConnected) holders[key] = null; // or it would keep its whole tree
  watchOnly([]);
}

function watchOnly(removed) {
  watched = removed;
  recorder.disconnect();
  for (const node of [...liveRoots(), ...removed]) recorder.observe(node, CHANGES);
}

export function liveRoots() {
  const roots = [];
  for (const reference of tapedRoots) {
    const root = reference.deref();
    if (root) roots.push(root);
    else tapedRoots.delete(reference);
  }
  return roots;
}

/** Note what no attribute shows, such as a field's value. Null is the default. */
function noteStates(nodes, read, at = wallClock()) {
  const records = [];
  for (const target of nodes) {
    let known = tape.states.get(target);
    const now = read(target);
    for (const key in now) {
      if ((known?.[key] ?? null) === now[key]) continue;
      if (!known) tape.states.set(target, (known = {}));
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

const readState = (node) => (node === document ? windowState() : fieldState(node));

/** One element at a time has the pointer, and one the focus. */
function noteHolder(key, element, at) {
  if (holders[key] === element) return;
  const value = key === "focus" && element?.matches(":focus-visible") ? "visible" : true;
  noteStates([holders[key], element].filter(Boolean), (one) => ({ [key]: one === element ? value : null }), at);
  holders[key] = element;
}

/** A script changes these without any event. */
export function sampleStates(at = wallClock(), most = MOST_FIELDS) {
  addBatch(recorder.takeRecords(), at);
  fields ??= liveRoots().map((root) => root.querySelectorAll(STATEFUL));
  const nodes = [document];
  for (const found of fields) for (let index = 0; index < found.length && nodes.length <= most; index++) nodes.push(found[index]);
  noteStates(nodes, readState, at);
  const focused = focusedElement();
  noteHolder("focus", focused === document.body ? null : focused, at);
  noteHolder("hover", pointed, at);
}

export const sampleScroll = (nodes, at) => noteStates(nodes, scrollState, at);

function noteEvent(event) {
  if (!tape.isOn) return;
  const [node] = event.composedPath();
  if (event.type === "pointerover") pointed = node;
  else if (event.type === "scroll") sampleScroll([node]);
  else if (node.matches?.(STATEFUL)) noteStates([node], fieldState);
}

function recordRoot(root) {
  if (!tape.isOn || seenRoots.has(root) || !root.isConnected) return;
  fields = null;
  seenRoots.add(root);
  tapedRoots.add(new WeakRef(root));
  recorder.observe(root, CHANGES);
  listenForStates(root);
}

export function listenForStates(root) {
  for (const type of ["input", "pointerover", "scroll", "toggle"]) root.addEventListener(type, noteEvent, { capture: true, passive: true });
}

export function startRecording() {
  if (tape.isOn) return;
  tape.isOn = true;
  tape.version++;
  rootWatcher.found = recordRoot;
  recordRoot(document); // each search of the page finds the others
}

export function stopRecording() {
  recorder.disconnect();
  [tapedRoots, seenRoots, tapeWeight, watched, fields] = [new Set(), new WeakSet(), 0, [], null];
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
  tape.version++;
  mark.point = ready.x === undefined ? null : [ready.x, ready.y];
  const around = [document]; // their scroll events are yet to come
  for (let one = elements[0]; (one = one?.assignedSlot ?? one?.parentElement ?? one?.parentNode?.host); ) around.push(one);
  sampleScroll(around, mark.acted);
}
