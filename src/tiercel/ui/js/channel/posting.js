// Takes reports to the driver: through the console if it listens there, and otherwise through a list that it polls.

export const { JSON: { parse, stringify: asJson }, Math: { random } } = globalThis;
// Apps wrap the usual methods, to keep logs of their own.
const write = console.dirxml.bind(console);

let token = "";
let posted = 0;
let outbox = [];
let announced = null;

/** A window can be given a second document, so this is not fixed. */
export const current = { id: "" };

export function connect(given) {
  [token, outbox] = [given, []];
}

/** The browser describes `marker` by an id that names this frame's context. */
export function post(text, ...marker) {
  if (token) write(`${token} ${current.id} ${++posted}`, text, ...marker);
  else outbox.push([++posted, text]);
}

export const send = (message) => post(asJson(message));

export function announce() {
  if (announced !== document) [announced, current.id] = [document, random().toString(36).slice(2)];
  const about = { kind: "document", url: location.href, origin: location.origin, state: document.readyState };
  post(asJson(about), {});
}

export const isAt = (id) => announced === document && id === current.id;

/** A report stays until the driver has `seen` it, because a dialog can cut a command's answer off. */
export function take(id, seen) {
  if (id === current.id) outbox = outbox.filter(([number]) => number > seen);
  return asJson([current.id, outbox]);
}
