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

/** The log may drop its oldest entries or be emptied, and may hand out copies. */
function unreported(log) {
  const last = log.lastIndexOf(logged.at(-1));
  if (typeof logged.at(-1) === "object" && last >= 0) return log.slice(last + 1);
  if (!logged.length || !log.length || isLive(log)) return log;
  const [before, now] = [logged, log].map((events) => events.map((event) => print(pack(event))));
  const dropped = before.findIndex((_, start) => before.slice(start).every((one, index) => one === now[index]));
  return dropped < 0 ? log : log.slice(before.length - dropped);
}

const isLive = (log) => typeof log[0] === "object" && log[0] === member(globalThis[bridgeName], "events")[0];

function pendingModal(bridge) {
  const pending = member(bridge, "pending");
  return (Array.isArray(pending) ? pending[0] : pending) || null;
}

/** Report what is new. Returns whether there is a bridge. */
export function drainBridge() {
  const bridge = globalThis[bridgeName];
  if (!bridge || bridge instanceof Node) return false;
  const log = [...(member(bridge, "events") ?? [])];
  const events = unreported(log);
  logged = log;
  if (events.length) tell({ kind: "events", events: pack(events) });
  const modal = pendingModal(bridge);
  if (modal !== answered) answered = null;
  const now = modal && !answered ? print(pack(modal)) : null;
  if (now !== shown) tell({ kind: "modal", modal: now && pack(modal) });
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
