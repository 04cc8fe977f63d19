// Fakes the page's time and timers. `options` is the clock's state, which outlasts navigations.

function installClock() {
  const names = ["Date", "setTimeout", "setInterval", "clearTimeout", "clearInterval", "requestAnimationFrame",
    "cancelAnimationFrame", "requestIdleCallback", "cancelIdleCallback"];
  const real = Object.fromEntries(names.map((name) => [name, globalThis[name]]));
  const { setTimeout: realLater, clearTimeout: realCancel } = real;
  const realTicks = performance.now.bind(performance);
  const realFormat = Intl.DateTimeFormat;
  const timers = new Map();
  let nextId = 1e9; // clear of the ids of real timers that are still running
  let base = Math.ceil(realTicks()); // what performance.now() gave when the clock was last touched
  let since = null; // the real time of that, or null while the clock is paused
  let epoch = 0;
  let fixed = null;
  let flowing = false;
  let alarm = null;
  let firing = false;

  const ticks = () => base + (since === null ? 0 : realTicks() - since);
  const now = () => fixed ?? Math.floor(epoch + ticks());
  const earliest = () => [...timers.values()].reduce((one, other) => (one?.due <= other.due ? one : other), null);
  const nextTask = () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.addEventListener("message", resolve);
      port1.start();
      port2.postMessage(null);
    });

  function stand() {
    [base, since] = [Math.ceil(ticks()), null];
    realCancel(alarm);
  }

  function flow() {
    realCancel(alarm);
    if (!flowing) return;
    since ??= realTicks();
    const timer = earliest();
    if (timer) alarm = realLater(() => (timer.due <= ticks() && fire(timer), flow()), Math.min(timer.due - ticks(), 1e9));
  }

  function fire(timer, onError = reportError) {
    if (timer.period) timer.due += timer.period;
    else timers.delete(timer.id);
    firing = true;
    try {
      timer.run();
    } catch (error) {
      onError(error);
    }
    firing = false;
  }

  function schedule(callback, delay, values, repeats) {
    // A timer that sets itself again with no delay must not stop time.
    const wait = Math.max(Number(delay) || 0, firing || repeats ? 1 : 0);
    // oxlint-disable-next-line no-eval
    const run = () => (typeof callback === "function" ? callback(...values()) : (0, eval)(callback));
    const id = nextId++;
    timers.set(id, { id, run, due: ticks() + wait, period: repeats ? wait : 0 });
    if (since !== null) flow();
    return id;
  }

  const cancel = (name) => (id) => void (timers.delete(Number(id)) || real[name].call(globalThis, id));
  const idle = { didTimeout: false, timeRemaining: () => 50 };
  Object.assign(globalThis, {
    Date: new Proxy(real.Date, {
      apply: () => new real.Date(now()).toString(),
      construct: (target, values, subclass) => Reflect.construct(target, values.length ? values : [now()], subclass),
      get: (target, name) => (name === "now" ? now : target[name]),
    }),
    setTimeout: (callback, delay, ...values) => schedule(callback, delay, () => values, false),
    setInterval: (callback, delay, ...values) => schedule(callback, delay, () => values, true),
    requestAnimationFrame: (callback) => schedule(callback, 16 - (ticks() % 16), () => [ticks()], false),
    requestIdleCallback: (callback) => schedule(callback, 1, () => [idle], false),
    ...Object.fromEntries(names.filter((name) => /^(clear|cancel)/.test(name)).map((name) => [name, cancel(name)])),
  });
  performance.now = ticks;
  Object.defineProperty(performance, "timeOrigin", { get: () => epoch, configurable: true });
  const formatter = (target, values) => {
    const made = new target(...values);
    const atNow = (method) => ({ value: (date = now()) => method.call(made, date) });
    return Object.defineProperties(made, { format: atNow(made.format), formatToParts: atNow(made.formatToParts) });
  };
  Intl.DateTimeFormat = new Proxy(realFormat, { construct: formatter, apply: (target, _, values) => formatter(target, values) });

  return {
    set(state) {
      stand();
      ({ fixed, flowing } = state);
      epoch = state.time + (flowing ? real.Date.now() - state.at : 0) - base;
      flow();
    },
    /** With `jump`, each due timer fires once, as after a laptop's sleep. `quiet` returns the first error instead of reporting it. */
    async advance(ms, jump, quiet) {
      let thrown = null;
      stand();
      const end = base + ms;
      if (jump) for (const timer of timers.values()) timer.due = Math.max(timer.due, end);
      for (let timer = earliest(); timer && timer.due <= end; timer = earliest()) {
        base = Math.max(base, timer.due);
        fire(timer, quiet ? (error) => (thrown ??= `${error?.stack ?? error}`) : reportError);
        firing = true; // its promises may set further timers
        await nextTask();
        firing = false;
      }
      base = end;
      flow();
      return thrown;
    },
    remove() {
      stand();
      Object.assign(globalThis, real);
      Intl.DateTimeFormat = realFormat;
      delete performance.now;
      delete performance.timeOrigin;
      delete globalThis.__tiercelClock;
      // The app lives on, so its timers do, on real time, and the ids that it holds still cancel them.
      flowing = true;
      flow();
      for (const name of ["clearTimeout", "clearInterval"]) if (timers.size) globalThis[name] = cancel(name);
    },
  };
}

if (!globalThis.__tiercelClock) {
  Object.defineProperty(globalThis, "__tiercelClock", { value: installClock(), configurable: true });
}
globalThis.__tiercelClock.set(options);
