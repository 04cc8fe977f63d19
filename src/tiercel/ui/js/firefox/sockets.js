// Reports the page's WebSockets, which WebDriver BiDi does not. The events are those of wire/sockets.py.

import { tell, wrap } from "../main/hooks.js";

export function observeSockets() {
  const reporters = new WeakMap();
  const { addEventListener: listen } = EventTarget.prototype;

  async function frameOf(data) {
    if (!(data instanceof Blob || data instanceof ArrayBuffer || ArrayBuffer.isView(data))) return { opcode: 1, payloadData: `${data}` };
    return { opcode: 2, payloadData: new Uint8Array(await new Blob([data]).arrayBuffer()).toBase64() };
  }

  function observe(socket) {
    const [id, { url }] = [`${performance.timeOrigin} ${Math.random()}`, socket];
    let earlier; // reading a blob takes time, and must not change the order
    const say = (event, params) => (earlier = (async (turn) => (await turn, tell({ kind: "websocket", id, event, params: await params })))(earlier));
    const sayFrame = (event, data) => say(event, (async () => ({ response: await frameOf(data) }))());
    reporters.set(socket, sayFrame);
    say("webSocketCreated", { url });
    listen.call(socket, "message", ({ data }) => sayFrame("webSocketFrameReceived", data));
    listen.call(socket, "error", () => say("webSocketFrameError", { errorMessage: "the connection failed" }));
    listen.call(socket, "close", () => say("webSocketClosed", {}));
    return socket;
  }

  wrap(WebSocket.prototype, "send", (transmit, [data], socket) => {
    transmit();
    if (socket.readyState === socket.OPEN) reporters.get(socket)?.("webSocketFrameSent", data);
  });
  globalThis.WebSocket = WebSocket.prototype.constructor = new Proxy(WebSocket, { construct: (...values) => observe(Reflect.construct(...values)) });
}
