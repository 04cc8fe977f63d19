// File choosers. Under automation, WebKit answers each at once, with the files that the driver has named before.

import { wrap } from "../main/hooks.js";
import { hold } from "./calls.js";
import { send } from "./posting.js";

const { showPicker } = HTMLInputElement.prototype;
const isFileInput = (node) => node instanceof HTMLInputElement && node.type === "file";
const reportChooser = (input) => send({ kind: "chooser", key: hold(input), multiple: input.multiple });
let isHolding = null;

function holdBack(event) {
  if (!isHolding || event.defaultPrevented) return;
  event.preventDefault();
  reportChooser(event.currentTarget);
}

const watchInput = (node) => isHolding && isFileInput(node) && node.addEventListener("click", holdBack, { once: true });
const watchTarget = (event) => watchInput(event.composedPath()[0]);

export const listenForChoosers = () => addEventListener("click", watchTarget, true);

export function holdChoosers(wanted) {
  if (isHolding === null) {
    wrap(HTMLElement.prototype, "click", (click, _, self) => (watchInput(self), click())); // it may be in no document
    wrap(HTMLInputElement.prototype, "showPicker", (show, _, self) => (isHolding && isFileInput(self) ? reportChooser(self) : show()));
  }
  isHolding = wanted;
}

/** Resolves with the names of the files that the input has afterwards. */
export function chooseFiles(input) {
  return new Promise((resolve) => {
    const end = () => resolve(Array.from(input.files, (file) => file.name));
    for (const type of ["input", "cancel"]) input.addEventListener(type, end, { once: true });
    showPicker.call(input);
  });
}
