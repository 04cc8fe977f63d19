// Finds out which document an iframe holds, even across origins and in shadow roots.

import { hold } from "./calls.js";
import { send } from "./posting.js";

const parentWindow = parent;

function answerParent(event) {
  const question = event.source === parentWindow && event.data?.tiercelAsks;
  if (!question) return;
  event.stopImmediatePropagation();
  send({ kind: "identity", question });
}

export const listenForIdentity = () => addEventListener("message", answerParent, true);

/** The document in the iframe reports the question. */
export const askFrame = (element, question) => element.contentWindow?.postMessage({ tiercelAsks: question }, "*");

export function describeElement(element) {
  const isFrame = element instanceof HTMLIFrameElement || element instanceof HTMLFrameElement;
  const isMute = isFrame && element.hasAttribute("sandbox") && !element.sandbox?.contains("allow-scripts");
  return { key: hold(element), isFrame, isMute };
}
