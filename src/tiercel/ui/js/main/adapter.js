// Reads the app's debug bridge, ours or its own, and reports each event and modal exactly once.

import { tell } from "./hooks.js";
import { pack, unpackText } from "./script.js";

const every = setInterval.bind(globalThis);
const stop = clearInterval.bind(globalThis);
const print = JSON.stringify;
const POLL_MS = 10;

let bridgeName = "";
let poll = null;
let logged = [];
let shown = null;
let answered = null;

const member = (bridge, name) => (typeof bridge[name] === "function" ? bridge[name]() : bridge[name]);

/** We run inside the app's own `emit`, which must not fail because of us. */
function packed(entry) {
  try {
    return pack(entry);
  } catch (error) {
    const plain = Object.entries(entry).map(([key, value]) => [key, typeof value === "object" ? error.message : value]);
    return pack(Object.fromEntries(plain));
  }
}

const logOf = (bridge) => Array.from(member(bridge, "events") ?? []);

/** The log may drop entries or be emptied. If it hands out copies, only their order tells them apart. */
function unreported(bridge, log) {
  if (!logged.length || !log.length) return log;
  if (typeof log[0] === "object" && log[0] === logOf(bridge)[0]) {
    const known = new Set(logged);
    return log.filter((event) => !known.has(event));
  }
  const [before, now] = [logged, log].map((events) => events.map((event) => print(packed(event))));
  const dropped = before.findIndex((_, start) => before.slice(start).every((one, index) => one === now[index]));
  return dropped < 0 ? log : log.slice(before.length - dropped);
}

function pendingModal(bridge) {
  // A function that takes a value is the modal's own resolver, and calling it would be an answer.
  if (typeof bridge.pending === "function" && bridge.pending.length) return { type: "modal" };
  const pending = member(bridge, "pending");
  return (typeof pending?.values === "function" ? pending.values().next().value : pending) || null;
}

/** Report what is new. Returns whether there is a bridge. */
export function drainBridge() {
  const bridge = globalThis[bridgeName];
  if (!bridge || bridge instanceof Node) return false;
  const log = logOf(bridge);
  const events = unreported(bridge, log);
  logged = log;
  if (events.length) tell({ kind: "events", events: events.map(packed) });
  const modal = pendingModal(bridge);
  if (modal !== answered) answered = null;
  const now = modal && !answered ? print(packed(modal)) : null;
  if (now !== shown) tell({ kind: "modal", modal: now && packed(modal) });
  shown = now;
  return true;
}

/** Our bridge says when it has news. An app's own has to be watched. */
export function followBridge(name, isOurs) {
  bridgeName = name;
  shown = null;
  stop(poll);
  if (!isOurs) {
    poll = every(drainBridge, POLL_MS);
    addEventListener("beforeunload", drainBridge);
  }
  drainBridge();
}

export function answerBridge(value) {
  const bridge = globalThis[bridgeName];
  const modal = pendingModal(bridge);
  answered = typeof modal === "object" ? modal : null; // it may stay pending for a moment
  shown = null;
  bridge.respond(unpackText(value));
  drainBridge();
}

export async function askBridge(names, values) {
  const bridge = globalThis[bridgeName];
  const name = names.find((one) => bridge && one in bridge);
  if (!name) return { missing: bridge ? "member" : "bridge" };
  return { value: pack(await (typeof bridge[name] === "function" ? bridge[name](...unpackText(values)) : bridge[name])) };
}
