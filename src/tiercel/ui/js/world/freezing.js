// Freezes a document for a screenshot.

import { isVisible, rootsUnder, shapeOf } from "./dom.js";
import { resolve } from "./query.js";

let captureSheet = null;
const halted = new Set();

function halt(animation) {
  const endless = animation.effect?.getComputedTiming().endTime === Infinity;
  if (animation.playState !== "running" || animation.timeline !== document.timeline || !animation.playbackRate) return;
  if (!endless) return animation.finish();
  animation.cancel();
  halted.add(animation);
}

function isAwaited(image) {
  const box = image.getBoundingClientRect();
  return !image.complete && (image.loading !== "lazy" || (box.top < innerHeight && box.bottom > 0));
}

/** Animations go to their end, or if they have none, to before their start. Says what is still loading. */
export function freeze({ animations = true, caret = true, style = "" }) {
  (captureSheet ??= new CSSStyleSheet()).replaceSync(`${caret ? "* { caret-color: transparent !important }" : ""}\n${style}`);
  const roots = rootsUnder(document);
  for (const root of roots) {
    if (!root.adoptedStyleSheets.includes(captureSheet)) root.adoptedStyleSheets = [...root.adoptedStyleSheets, captureSheet];
    if (animations) root.getAnimations().forEach(halt);
  }
  document.documentElement?.getBoundingClientRect(); // fonts begin to load at layout
  let loading = null;
  if (document.readyState === "loading") loading = "the page";
  else if (document.fonts.status === "loading") loading = "a font";
  else if (roots.some((root) => [...root.querySelectorAll("img")].some(isAwaited))) loading = "an image";
  return { value: { loading, platform: navigator.platform } };
}

export function thaw() {
  for (const root of rootsUnder(document)) {
    if (root.adoptedStyleSheets.includes(captureSheet)) root.adoptedStyleSheets = root.adoptedStyleSheets.filter((one) => one !== captureSheet);
  }
  for (const animation of halted) animation.play();
  halted.clear();
  return { value: null };
}

/** The effects that only a compositor draws. */
export function layering() {
  const styles = rootsUnder(document).flatMap((root) => [...root.querySelectorAll("*")].map((one) => getComputedStyle(one)));
  return {
    depth: styles.some(({ transform, rotate }) => transform.startsWith("matrix3d") || rotate.includes(" ")),
    backdrop: styles.some(({ backdropFilter }) => (backdropFilter ?? "none") !== "none"),
  };
}

export const view = () => ({ value: { x: scrollX, y: scrollY, width: innerWidth } });

export function boxes({ steps }) {
  const found = resolve(steps).filter(isVisible).map((one) => shapeOf(one).getBoundingClientRect());
  return { value: found.map(({ x, y, width, height }) => ({ x, y, width, height })) };
}
