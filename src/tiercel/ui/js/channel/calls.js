// Calls the driver's functions, and keeps the elements that it has references to.

import { asJson, current, parse, post } from "./posting.js";

const { Error: BuiltInError, Reflect: { apply: invoke } } = globalThis;
const keys = new WeakMap();
const references = [];
let latestCall = 0;
let latestTime = 0;

/** When the driver sent its latest call, by its own clock. */
export const sentAt = () => latestTime;

/** A new connection counts its calls anew. */
export const forgetCalls = () => (latestCall = 0);

/** The same element always gets the same key. */
export function hold(element) {
  if (!keys.has(element)) keys.set(element, references.push(element));
  return keys.get(element);
}

export const heldElement = (key) => references[key - 1];

function thrown(error) {
  if (error instanceof BuiltInError) return { heading: `${error.name}: ${error.message}`, stack: `${error.stack ?? ""}` };
  try {
    return { heading: typeof error === "object" ? asJson(error) : String(error), stack: "" };
  } catch {
    return { heading: typeof error, stack: "" };
  }
}

/** Returns the outcome as a report, or null if that will be posted later. */
export function call(builtIns, refresh, documentId, id, make, values, key, time) {
  const outcome = (fields) => asJson({ __proto__: null, kind: "result", id, ...fields });
  if (documentId !== current.id) return outcome({ gone: true });
  if (id <= latestCall) return null; // a dialog cut its exchange off, so it was sent again
  [latestCall, latestTime] = [id, time];
  refresh();
  try {
    const value = invoke(make(builtIns), key ? heldElement(key) : undefined, parse(values));
    if (typeof value?.then !== "function") return outcome({ value });
    (async () => {
      try {
        const text = outcome({ value: await value });
        refresh();
        post(text);
      } catch (error) {
        post(outcome({ thrown: thrown(error) }));
      }
    })();
    return null;
  } catch (error) {
    return outcome({ thrown: thrown(error) });
  } finally {
    refresh();
  }
}
