// Screenshots, and the slider over two that differ.

import { h, hWith } from "./dom.js";

/** Show something at its full size, over the page. */
export function enlarged(caption, content) {
  const close = hWith("button", { type: "button" }, "Close");
  const events = { click: () => dialog.close(), close: () => dialog.remove() };
  const heading = h("p", close, h("span.faint", caption));
  const dialog = hWith("dialog.zoom", { "aria-label": caption, ...events }, heading, content);
  document.body.append(dialog);
  dialog.showModal();
}

export function picture(file, caption) {
  if (!file.image) return h("p.note", `${file.path}: ${file.note ?? "This file is not an image."}`);
  const image = () => hWith("img", { src: file.image, alt: caption });
  const click = () => enlarged(caption, image());
  const enlarge = hWith("button", { type: "button", click, title: "Enlarge" }, image());
  return h("figure.picture", enlarge, h("figcaption", caption, file.note && `. ${file.note}`));
}

export function comparison(expected, actual, difference) {
  const images = [
    hWith("img.actual", { src: actual.image, alt: "Actual" }),
    hWith("img.expected", { src: expected.image, alt: "Expected" }),
  ];
  const input = ({ target }) => stage.style.setProperty("--at", `${target.value}%`);
  const range = hWith("input", { type: "range", value: 50, "aria-label": "Expected or actual", input });
  const stage = h(
    "div.stage",
    images.map((image) => h(`div.${image.className}`, image)),
    h("span.divider"),
    range,
  );
  // Both keep one scale, so that a change of size shows.
  const fit = () => {
    const widest = Math.max(...images.map((image) => image.naturalWidth));
    stage.style.maxWidth = `${widest}px`;
    for (const image of images) image.style.width = `${(100 * image.naturalWidth) / widest}%`;
  };
  for (const image of images) image.addEventListener("load", fit);
  const slider = h(
    "figure.slider",
    stage,
    h("figcaption", "Expected on the left, actual on the right. Drag, or use the arrow keys."),
  );
  return [
    h("div.pair", slider, difference && picture(difference, "Differences, in red")),
    h("div.thumbnails", picture(expected, "Expected"), picture(actual, "Actual")),
  ];
}
