// Screenshots, and the slider over two that differ.

import { h } from "./dom.js";

export function picture(file, caption) {
  if (!file.image) return h("p.note", `${file.path}: ${file.note ?? "It is not an image."}`);
  const zoom = () => {
    const close = h("button", { type: "button" }, "Close");
    const events = { click: () => dialog.close(), close: () => dialog.remove() };
    const dialog = h("dialog.zoom", { "aria-label": caption, ...events }, close, h("img", { src: file.image, alt: caption }));
    document.body.append(dialog);
    dialog.showModal();
  };
  const image = h("img", { src: file.image, alt: caption });
  return h("figure.picture", h("button", { type: "button", click: zoom, title: "Enlarge" }, image), h("figcaption", caption));
}

export function comparison(expected, actual, difference) {
  const images = [h("img.actual", { src: actual.image, alt: "Actual" }), h("img.expected", { src: expected.image, alt: "Expected" })];
  const input = ({ target }) => stage.style.setProperty("--at", `${target.value}%`);
  const range = h("input", { type: "range", value: 50, "aria-label": "Expected against actual", input });
  const stage = h("div.stage", images.map((image) => h(`div.${image.className}`, image)), h("span.divider"), range);
  // Both keep one scale, so that a change of size shows.
  const fit = () => {
    const widest = Math.max(...images.map((image) => image.naturalWidth));
    stage.style.maxWidth = `${widest}px`;
    for (const image of images) image.style.width = `${(100 * image.naturalWidth) / widest}%`;
  };
  for (const image of images) image.addEventListener("load", fit);
  const slider = h("figure.slider", stage, h("figcaption", "Expected on the left, actual on the right. Drag, or use the arrow keys."));
  return h("div.pair", slider, difference && picture(difference, "What differs, in red"));
}
