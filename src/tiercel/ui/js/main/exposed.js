// The test's functions, which the page can call.

import { tell } from "./hooks.js";
import { pack, unpackText } from "./script.js";

const unanswered = new Map();
let calls = 0;

export function expose(name) {
  globalThis[name] = (...values) =>
    new Promise((resolve, reject) => {
      tell({ kind: "call", name, id: ++calls, values: pack(values) });
      unanswered.set(calls, { resolve, reject });
    });
}

export function answerCall(id, value, error) {
  const { resolve, reject } = unanswered.get(id);
  unanswered.delete(id);
  if (error === null) resolve(unpackText(value));
  else reject(new Error(error));
}
