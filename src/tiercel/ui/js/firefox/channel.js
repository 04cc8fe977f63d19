// Connects one world of one document to the driver. `send` is a channel of WebDriver BiDi.

const { JSON: { parse, stringify: toText }, Reflect: { apply }, Object: { defineProperty }, Error: RealError } = globalThis;
const id = `${performance.timeOrigin} ${performance.now()} ${Math.random()}`;

/** Some libraries give every array or object a `toJSON`. */
export function print(value) {
  return "toJSON" in [] ? toText(value, function (key) { return this[key]; }) : toText(value);
}

function failure(error) {
  const isError = error instanceof RealError || typeof error?.stack === "string";
  const plain = typeof error === "object" && !isError ? print(error) : String(error);
  return print({ thrown: plain, stack: isError ? error.stack : "" });
}

async function later(promise) {
  try {
    return print({ value: await promise });
  } catch (error) {
    return failure(error);
  }
}

/** The protocol addresses a frame, not its document. So each call names the document that it is meant for. */
function call(meantFor, action, self, values, raw, receipt) {
  if (meantFor !== id) return undefined;
  if (receipt) send(print({ kind: "receipt", receipt }));
  try {
    const value = apply(action, self, parse(values));
    return raw ? [value, value.contentWindow] : typeof value?.then === "function" ? later(value) : print({ value });
  } catch (error) {
    return failure(error);
  }
}

for (const [name, value] of [["__tiercelCall", call], ["__tiercelReport", send]]) {
  defineProperty(globalThis, name, { value, configurable: true });
}

export function greet(kind) {
  const isErrorPage = /^about:(neterror|certerror|httpsonlyerror|blocked)/.test(document.documentURI);
  send(print({ kind, id, url: location.href || "about:blank", origin, name, isErrorPage, state: document.readyState }));
}
