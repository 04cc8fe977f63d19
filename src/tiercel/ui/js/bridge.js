// Tiercel's debug bridge, format 1. Written by `tiercel bridge`; its types come from `tiercel bridge --types`.
// Load it in test builds only: it lets any script in the page read the app's state and answer its questions.

const KEPT_EVENTS = 1000;

export function createBridge() {
  const events = [];
  const matched = new WeakSet();
  const modals = [];
  const waiters = new Set();
  let hooks = {};
  let count = 0;

  function announce() {
    for (const waiter of waiters) waiter();
    globalThis.__tiercelHooks?.drainBridge();
  }

  function waitFor(find, timeout, what) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        waiters.delete(look);
        reject(new Error(`No ${what} within ${timeout} ms`));
      }, timeout);
      function look() {
        const found = find();
        if (!found) return;
        waiters.delete(look);
        clearTimeout(timer);
        resolve(found);
      }
      waiters.add(look);
      look();
    });
  }

  function ask(type, message, defaultValue, shape) {
    return new Promise((resolve) => {
      const modal = { id: ++count, type, message: String(message), defaultValue };
      modals.push({ modal, answer: (value) => resolve(shape(value)) });
      announce();
    });
  }

  function hook(name) {
    if (!hooks[name]) throw new Error(`The app gave the bridge no ${name}. Call bridge.provide({ ${name} }).`);
    return hooks[name];
  }

  /** Later changes to the app's objects must not rewrite the log. */
  function snapshot(data) {
    try {
      return structuredClone(data);
    } catch {
      return data;
    }
  }

  return {
    // For the app.
    alert: (message = "") => ask("alert", message, "", () => undefined),
    confirm: (message = "") => ask("confirm", message, "", Boolean),
    prompt: (message = "", defaultValue = "") =>
      ask("prompt", message, defaultValue, (value) => {
        if (value === true) return defaultValue;
        return value === false || value === null || value === undefined ? null : String(value);
      }),
    emit(name, data = null) {
      events.push({ id: ++count, name, data: snapshot(data), time: Date.now() });
      if (events.length > KEPT_EVENTS) events.shift();
      announce();
    },
    provide(more) {
      hooks = { ...hooks, ...more };
    },

    // For tests.
    events,
    get pending() {
      return modals[0]?.modal ?? null;
    },
    respond(value) {
      if (!modals.length) throw new Error("No modal is waiting for an answer");
      modals.shift().answer(value);
      announce();
    },
    waitForModal: (timeout = 5000) => waitFor(() => modals[0]?.modal, timeout, "modal"),
    waitForEvent(name, timeout = 5000) {
      const take = () => {
        const event = events.find((one) => one.name === name && !matched.has(one));
        if (event) matched.add(event);
        return event;
      };
      return waitFor(take, timeout, `event "${name}"`);
    },
    state: () => hook("state")(),
    invalidateCache: (...keys) => hook("invalidateCache")(...keys),
  };
}

export const bridge = (globalThis.__tiercel ??= createBridge());
