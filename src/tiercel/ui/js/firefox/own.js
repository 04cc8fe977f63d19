// What Firefox needs in the page's own world: the news that its protocol does not bring.

import { tell, wrap } from "../main/hooks.js";
import { greet } from "./channel.js";
import { observeSockets } from "./sockets.js";

if (!globalThis.__tiercelHooks) {
  wrap(globalThis, "open", (open, [url]) => {
    tell({ kind: "opening", isBlank: /^(about:|javascript:|$)/.test(url ?? "") });
    return open();
  });
  const parsers = [[Element.prototype, "setHTMLUnsafe"], [ShadowRoot.prototype, "setHTMLUnsafe"], [Document, "parseHTMLUnsafe"], [Document.prototype, "write"], [Document.prototype, "writeln"]];
  for (const [owner, name] of parsers) wrap(owner, name, (parseMarkup) => (tell({ kind: "markup" }), parseMarkup()));
  const startWorker = (start) => (tell({ kind: "worker" }), start());
  wrap(globalThis.ServiceWorkerContainer?.prototype, "register", startWorker);
  globalThis.SharedWorker &&= new Proxy(SharedWorker, { construct: (...values) => startWorker(() => Reflect.construct(...values)) });
  observeSockets();
}
greet("document");
