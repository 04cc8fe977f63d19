// Replaces the page's WebSocket with one whose two sides, "page" and "server", the driver controls.

const Native = globalThis.WebSocket;
const [CONNECTING, OPEN, CLOSING, CLOSED] = [0, 1, 2, 3];
const { stringify } = JSON;
const commands = new Map();
const [documentId] = crypto.getRandomValues(new BigUint64Array(1));
let count = 0;

async function encode(data) {
  if (typeof data === "string") return data;
  const bytes = new Uint8Array(await data.arrayBuffer());
  return { base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}

const decode = (data) =>
  typeof data === "string" ? data : Uint8Array.from(atob(data.base64), (one) => one.charCodeAt(0)).buffer;

/** A copy, since the sender may reuse its buffer. */
const snapshot = (data) =>
  data instanceof Blob || data instanceof ArrayBuffer || ArrayBuffer.isView(data) ? new Blob([data]) : `${data}`;

class WebSocket extends EventTarget {
  readyState = CONNECTING;
  binaryType = "blob";
  protocol = "";
  extensions = "";
  bufferedAmount = 0;
  #id = `${documentId}-${++count}`;
  #protocols;
  #server;
  #unsent = [];
  #isRouted = true;
  #reports = Promise.resolve();

  constructor(url, protocols = []) {
    super();
    const address = new URL(url, document.baseURI);
    this.url = address.href.replace(/^http/, "ws");
    if (!/^wss?:/.test(this.url) || address.hash) return new Native(url); // which throws the right error
    this.#protocols = typeof protocols === "string" ? [protocols] : [...protocols];
    for (const type of ["open", "message", "error", "close"]) {
      this.addEventListener(type, (event) => this[`on${type}`]?.(event));
    }
    commands.set(this.#id, {
      open: () => this.#open(),
      connect: () => this.#connect(),
      pass: () => {
        this.#isRouted = false;
        if (this.#server) return;
        if (this.readyState === CONNECTING) this.#connect();
        else this.#closePage(1006, "", false);
      },
      send: (side, data) => (side === "page" ? this.#toPage(decode(data)) : this.#toServer(decode(data))),
      close: (side, ...how) => (side === "page" ? this.#closePage(...how) : this.#closeServer(...how)),
    });
    this.#report({ url: this.url, protocols: this.#protocols });
  }

  send(data) {
    if (this.readyState === CONNECTING) throw new DOMException("Still in CONNECTING state.", "InvalidStateError");
    if (this.readyState !== OPEN) return;
    if (this.#isRouted) this.#report({ side: "page" }, snapshot(data));
    else this.#server.send(data);
  }

  close(code, reason) {
    if (this.readyState >= CLOSING) return;
    this.readyState = CLOSING;
    if (this.#isRouted) this.#report({ side: "page", code, reason });
    else this.#closeServer(code, reason);
  }

  /** Reading a Blob takes time, and reports must stay in order. */
  #report(report, data) {
    this.#reports = this.#reports.then(async () => {
      const encoded = data === undefined ? undefined : await encode(data);
      return globalThis.__tiercelReport(stringify({ kind: "socket", id: this.#id, ...report, data: encoded }));
    });
  }

  #open() {
    if (this.readyState !== CONNECTING) return;
    this.readyState = OPEN;
    this.protocol = this.#server ? this.#server.protocol : (this.#protocols[0] ?? "");
    this.dispatchEvent(new Event("open"));
  }

  #connect() {
    const server = (this.#server = new Native(this.url, this.#protocols));
    server.binaryType = "arraybuffer";
    server.addEventListener("open", () => {
      for (const data of this.#unsent.splice(0)) server.send(data);
      this.#open();
    });
    server.addEventListener("error", () => this.dispatchEvent(new Event("error")));
    server.addEventListener("message", ({ data }) =>
      this.#isRouted ? this.#report({ side: "server" }, snapshot(data)) : this.#toPage(data),
    );
    server.addEventListener("close", ({ code, reason, wasClean }) =>
      this.#isRouted
        ? this.#report({ side: "server", code, reason, wasClean })
        : this.#closePage(code, reason, wasClean),
    );
  }

  #toPage(message) {
    this.#open();
    if (this.readyState !== OPEN) return;
    const data = typeof message === "string" || this.binaryType !== "blob" ? message : new Blob([message]);
    this.dispatchEvent(new MessageEvent("message", { data, origin: new URL(this.url).origin }));
  }

  #toServer(data) {
    if (this.#server.readyState === CONNECTING) this.#unsent.push(data);
    else this.#server.send(data);
  }

  #closePage(code, reason, wasClean) {
    if (this.readyState === CLOSED) return;
    this.readyState = CLOSED;
    this.#closeServer(code, reason);
    this.dispatchEvent(new CloseEvent("close", { code: code ?? 1005, reason: reason ?? "", wasClean }));
  }

  /** A script may send only these codes. */
  #closeServer(code, reason) {
    if (code === 1000 || (code >= 3000 && code < 5000)) this.#server?.close(code, reason ?? "");
    else this.#server?.close();
  }
}

if (!globalThis.__tiercelSockets) {
  const value = (id, name, ...values) => commands.get(id)[name](...values);
  value.restore = () => {
    for (const one of commands.values()) one.pass();
    globalThis.WebSocket = Native;
    delete globalThis.__tiercelSockets;
  };
  Object.defineProperty(globalThis, "__tiercelSockets", { value, configurable: true });
  for (const owner of [WebSocket, WebSocket.prototype]) Object.assign(owner, { CONNECTING, OPEN, CLOSING, CLOSED });
  Object.assign(WebSocket.prototype, { onopen: null, onmessage: null, onerror: null, onclose: null });
  globalThis.WebSocket = WebSocket;
}
