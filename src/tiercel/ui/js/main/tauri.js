// Observes and holds Tauri's IPC calls. `invoke` is read-only, so this sits on its two transports, and on
// the pair of callbacks that each call registers for its result and its error.

import { tell, wrap } from "./hooks.js";

const ADDRESS = /^(?:ipc:\/\/localhost|https?:\/\/ipc\.localhost)\/([^?#]*)/;
const CHANNEL_DATA = "plugin:__TAURI_CHANNEL__|fetch";
const SELF_TEST = "tiercel:self-test";
const WRONG_ARGUMENTS = { message: 0, options: 0, tiercel: "probe" };
const LONGEST_VALUE = 1 << 20;

const internals = () => globalThis.__TAURI_INTERNALS__;
const isBinary = (value) => value instanceof ArrayBuffer || ArrayBuffer.isView(value);

function encode(value, longest = LONGEST_VALUE) {
  if (!isBinary(value)) {
    const json = JSON.stringify(value) ?? "null";
    return json.length > longest ? { size: json.length } : { json };
  }
  if (value.byteLength > longest) return { size: value.byteLength };
  const bytes = new Uint8Array(value.buffer ?? value, value.byteOffset, value.byteLength);
  let text = "";
  for (let at = 0; at < bytes.length; at += 8192) text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return { bytes: btoa(text) };
}

const decode = ({ json, bytes }) =>
  json ? JSON.parse(json) : Uint8Array.from(atob(bytes), (one) => one.charCodeAt(0)).buffer;

/** Newer versions of Tauri keep callbacks in a map, and older ones on `window`. */
const callbackOf = (id) => internals().callbacks?.get(id) ?? globalThis[`_${id}`];

function precede(id, first) {
  const original = callbackOf(id);
  const both = (value) => (first(value), original(value));
  if (internals().callbacks) internals().callbacks.set(id, both);
  else Object.defineProperty(globalThis, `_${id}`, { value: both });
}

function install() {
  const name = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const unanswered = new Set();
  const held = new Map();
  const probes = new Set();
  const report = (message) => tell({ kind: "ipc", document: name, ...message });
  let settings = null;
  let wrappedSender = null;

  /** A dialog that the app may not open must fail as it would. Tauri checks permissions before arguments. */
  function probe(command, allowed, refused) {
    const asking = internals()
      .invoke(command, WRONG_ARGUMENTS)
      .catch((error) => (`${error}`.startsWith("invalid args") ? allowed() : refused(error)))
      .finally(() => probes.delete(asking));
    probes.add(asking);
  }

  /** Returns whether it has taken the call, which then goes out only through `send`. */
  function take({ cmd: command, callback: id, error: errorId, payload }, send) {
    // A call that the custom protocol could not deliver comes again, through postMessage.
    if (!settings || command === CHANNEL_DATA || unanswered.has(id) || !callbackOf(id)) return false;
    if (internals().__TAURI_PATTERN__?.pattern === "isolation") return false;
    if (command === SELF_TEST) return (callbackOf(id)(name), true);
    if (payload?.tiercel === WRONG_ARGUMENTS.tiercel) return false;
    const isDialog = settings.dialogs.includes(command);
    const isHeld = isDialog || settings.stubbed.includes(command);
    const settle = (isError, value) => callbackOf(isError ? errorId : id)?.(value);
    unanswered.add(id);
    for (const each of [id, errorId]) {
      precede(each, (value) => {
        unanswered.delete(id);
        report({ event: "answer", id, isError: each === errorId, value: encode(value) });
      });
    }
    const args = Array.isArray(payload) ? Uint8Array.from(payload) : payload;
    report({ event: "call", id, command, args: encode(args, isHeld ? Infinity : LONGEST_VALUE) });
    if (isHeld) held.set(id, { send, settle });
    const ask = () => report({ event: "held", id });
    if (isDialog) probe(command, ask, (error) => held.delete(id) && settle(true, error));
    else if (isHeld) ask();
    return isHeld;
  }

  /** `window.ipc` is frozen, so this wraps what it calls. */
  function wrapMessages() {
    const handler = globalThis.webkit?.messageHandlers?.ipc;
    const owner = handler ? Object.getPrototypeOf(handler) : globalThis.chrome?.webview;
    if (!owner || owner === wrappedSender) return;
    wrappedSender = owner;
    wrap(owner, "postMessage", (send, [text]) => {
      const isCall = settings && typeof text === "string" && text.startsWith('{"cmd":');
      return isCall && take(JSON.parse(text), send) ? undefined : send();
    });
  }

  wrapMessages();
  wrap(globalThis, "fetch", (send, [url, request]) => {
    const path = settings && typeof url === "string" && ADDRESS.exec(url)?.[1];
    const headers = path && new Headers(request?.headers);
    if (!path || !headers.has("Tauri-Callback")) return send();
    wrapMessages();
    const [callback, error] = ["Callback", "Error"].map((one) => Number(headers.get(`Tauri-${one}`)));
    const payload = typeof request.body === "string" ? JSON.parse(request.body) : request.body;
    return new Promise((respond) => {
      const release = () => respond(send());
      if (!take({ cmd: decodeURIComponent(path), callback, error, payload }, release)) release();
    });
  });

  return {
    /** Null ends a test. A held call is rejected, since its stub may have stood in for something harmful. */
    configure(next, isNew) {
      const isAnotherTest = next?.test !== settings?.test;
      settings = next;
      if (!isAnotherTest) return;
      for (const call of held.values()) call.settle(true, "The test that stubbed this command has ended.");
      held.clear();
      const isLate = isNew && (document.readyState !== "loading" || document.scripts.length > 0);
      if (next) report({ event: "document", isLate, isMain: top === window, url: location.href });
    },

    /** Without a value, the call goes on to the app. */
    answer(id, isError, value) {
      const call = held.get(id);
      held.delete(id);
      if (value) call?.settle(isError, decode(value));
      else call?.send();
    },

    /** Why calls do not pass through here, or "" once one has. */
    async problem() {
      if (!internals()?.invoke) return "the page has no Tauri 2 runtime";
      if (internals().__TAURI_PATTERN__?.pattern === "isolation") return "the isolation pattern encrypts them";
      await Promise.all(probes);
      const answer = await internals().invoke(SELF_TEST).catch(() => null);
      return answer === name ? "" : "the page sends them in a way that Tiercel cannot see";
    },
  };
}

const isNew = !globalThis.__tiercelTauri;
if (isNew) Object.defineProperty(globalThis, "__tiercelTauri", { value: Object.freeze(install()) });
globalThis.__tiercelTauri.configure(options, isNew);
