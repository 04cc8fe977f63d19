/* global send, __tiercelWorld */
// What Firefox needs in our isolated world.

import { greet, print } from "./channel.js";

if (globalThis.__tiercelWorld) {
  __tiercelWorld.followDocument();
} else {
  addEventListener("popstate", () => send(print({ kind: "popped", url: location.href })), true);
  for (const type of ["dragover", "dragend"]) addEventListener(type, ({ isTrusted }) => isTrusted && send(print({ kind: "drag" })), true);
}
greet("isolated");
