// What Firefox needs in our isolated world.

import { greet, print } from "./channel.js";

if (globalThis.__tiercelWorld) {
  __tiercelWorld.followDocument();
} else {
  addEventListener("popstate", () => send(print({ kind: "popped", url: location.href })), true);
  const reportDrag = (event) => event.isTrusted && !event.defaultPrevented && send(print({ kind: "drag" }));
  for (const type of ["dragover", "dragend"]) addEventListener(type, reportDrag, true);
  addEventListener("dragstart", () => addEventListener("dragstart", reportDrag), true); // after the page's listeners
}
greet("isolated");
