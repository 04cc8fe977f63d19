// Draws a captured page in a sandboxed iframe, where it runs no script and fetches nothing.

import { hWith } from "./dom.js";

/** An iframe of the view's own size. `drawn(document, target)` is called once it has been attached and filled. */
export function drawView(pages, index, drawn) {
  const { width, height } = pages.views[index];
  const load = () => drawn?.(frame.contentDocument, null);
  const frame = hWith("iframe", { sandbox: "allow-same-origin", title: "Captured page", width, height, load });
  return frame;
}
