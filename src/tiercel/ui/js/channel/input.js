// The input that these protocols cannot send, and what shows how well they sent the rest.

import { send } from "./posting.js";

const { execCommand } = Document.prototype;
let trust = null;

/** The browser's own editing command, which makes trusted events. False if the focus is in another frame. */
export function insertText(text) {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  // In a window that is not the active one, no document has the focus.
  const isChosen = window === top || document.hasFocus() || globalThis.__tiercelWorld.expectsKeys();
  if (focused?.contentWindow || !isChosen) return false;
  execCommand.call(document, "insertText", false, text);
  return true;
}

function noteTrust(event) {
  trust ||= event.isTrusted;
}

/** Whether any input since the last call was trusted, or null if there was none. */
export const takeTrust = () => [trust, (trust = null)][0];

const reportDrag = (event) => event.isTrusted && !event.defaultPrevented && send({ kind: "drag" });
const awaitDrag = () => addEventListener("dragstart", reportDrag); // after the page's listeners
const reportCopy = () => send({ kind: "lasting", call: "copy" });

export function listenForInput() {
  for (const type of ["mousedown", "mousemove", "click", "keydown", "wheel"]) addEventListener(type, noteTrust, { capture: true, passive: true });
  for (const type of ["copy", "cut"]) addEventListener(type, reportCopy, true);
  addEventListener("dragstart", awaitDrag, true);
}
