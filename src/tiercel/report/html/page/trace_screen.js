// One captured page, scaled to fit, with outlines over its elements.

import { h, hWith, span } from "./dom.js";
import { drawView } from "./replay.js";

/** A DOM member of a captured node, even where a form's field or a named image hides it. */
export function memberOf(node, name) {
  const value = Reflect.get(Object.getPrototypeOf(node), name, node);
  return typeof value === "function" ? value.bind(node) : value;
}

export const windowOf = (node) => memberOf(memberOf(node, "ownerDocument"), "defaultView");

/** Where an iframe's content begins, in the document around it. */
function contentOrigin(frame) {
  const [box, style] = [frame.getBoundingClientRect(), windowOf(frame).getComputedStyle(frame)];
  return [
    box.x + frame.clientLeft + parseFloat(style.paddingLeft),
    box.y + frame.clientTop + parseFloat(style.paddingTop),
  ];
}

/** The innermost element at a point, through shadow roots and iframes. */
function elementAtPoint(root, x, y) {
  const element = memberOf(root, "elementFromPoint")(x, y);
  if (!element || memberOf(element, "getRootNode")() !== root) return null;
  const [shadow, inner] = [memberOf(element, "shadowRoot"), memberOf(element, "contentDocument")];
  if (!inner) return (shadow && elementAtPoint(shadow, x, y)) ?? element;
  const [left, top] = contentOrigin(element);
  return elementAtPoint(inner, x - left, y - top) ?? element;
}

export class Screen {
  /** It is at most `tallest` pixels high. `drawn()` is called when `document` and `target` are there. */
  constructor(pages, index, { tallest = Infinity, drawn } = {}) {
    const { width, height } = pages.views[index];
    this.outlines = new Map();
    this.scale = 1;
    this.frame = drawView(pages, index, (page, target, marks = { others: [] }) => {
      Object.assign(this, { document: page, target });
      this.markTargets(marks);
      memberOf(page, "addEventListener")("scroll", () => this.placeOutlines(), true);
      drawn?.(this);
    });
    this.frame.tabIndex = -1;
    const size = { width: `${width}px`, "aspect-ratio": `${width} / ${height}` };
    if (tallest < Infinity) size["max-width"] = `min(100%, ${(tallest * width) / height}px)`;
    this.element = hWith("div.screen", { style: size }, this.frame);
    new ResizeObserver(([{ contentRect }]) => {
      this.scale = contentRect.width / width || 1;
      this.frame.style.scale = this.scale;
      this.placeOutlines();
    }).observe(this.element);
  }

  /** Draw the outlines of this kind around these elements, in place of any earlier ones. */
  outline(kind, ...elements) {
    for (const { shape } of this.outlines.get(kind) ?? []) shape.remove();
    const drawn = (element) => ({ element, shape: this.element.appendChild(h(`div.outline.${kind}`)) });
    this.outlines.set(kind, elements.filter(Boolean).map(drawn));
    this.placeOutlines();
  }

  /** `point` is where the target was clicked, in its own document. */
  markTargets({ point, others }) {
    this.outline("other", ...others);
    this.outline("target", this.target);
    if (!point) return;
    const { x, y, width, height } = memberOf(this.target, "getBoundingClientRect")();
    const style = { left: span((point[0] - x) / width), top: span((point[1] - y) / height) };
    this.outlines.get("target")[0].shape.append(hWith("span", { style }));
  }

  placeOutlines() {
    for (const { element, shape } of [...this.outlines.values()].flat()) {
      let { x: left, y: top, width, height } = memberOf(element, "getBoundingClientRect")();
      for (let frame = element; (frame = windowOf(frame)?.frameElement) && frame !== this.frame;) {
        const [x, y] = contentOrigin(frame);
        [left, top] = [left + x, top + y];
      }
      shape.hidden = !width && !height;
      for (const [name, pixels] of Object.entries({ left, top, width, height }))
        shape.style[name] = `${pixels * this.scale}px`;
    }
  }

  elementUnder({ clientX, clientY }) {
    const { x, y } = this.element.getBoundingClientRect();
    return elementAtPoint(this.document, (clientX - x) / this.scale, (clientY - y) / this.scale);
  }
}
