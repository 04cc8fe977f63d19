// Events that no mouse or keyboard can send. These functions run in the page's own world.

const EVENT_CLASSES = {
  MouseEvent: /^(mouse|(aux|dbl)?click$|contextmenu$)/,
  PointerEvent: /^(pointer|(got|lost)pointercapture$)/,
  KeyboardEvent: /^key(down|up|press)$/,
  TouchEvent: /^touch(start|move|end|cancel)$/,
  FocusEvent: /^(focus(in|out)?|blur)$/,
  DragEvent: /^(drag(start|end|enter|leave|over|exit)?|drop)$/,
  WheelEvent: /^wheel$/,
  DeviceOrientationEvent: /^deviceorientation/,
  DeviceMotionEvent: /^devicemotion$/,
};

/** False if a listener cancelled the event. */
export function dispatch(element, type, given) {
  const init = { bubbles: true, cancelable: true, composed: true, ...given };
  const name = Object.keys(EVENT_CLASSES).find((one) => EVENT_CLASSES[one].test(type)) ?? "Event";
  for (const list of ["touches", "targetTouches", "changedTouches"]) {
    init[list] &&= init[list].map((one) => (one instanceof Touch ? one : new Touch({ target: element, ...one })));
  }
  return EventTarget.prototype.dispatchEvent.call(element, new globalThis[name](type, init));
}

function transferOf(files, data = {}) {
  const transfer = new DataTransfer();
  for (const { name, type, content } of files) {
    const text = atob(content);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    transfer.items.add(new File([bytes], name, { type }));
  }
  for (const [type, text] of Object.entries(data)) transfer.setData(type, text);
  return transfer;
}

/** Whether the element accepted it. */
export function drop(element, files, data, clientX, clientY) {
  const init = { dataTransfer: transferOf(files, data), clientX, clientY };
  dispatch(element, "dragenter", init);
  const accepted = !dispatch(element, "dragover", init);
  dispatch(element, accepted ? "drop" : "dragleave", init);
  return accepted;
}

export function choose(input, files) {
  input.files = transferOf(files).files;
  dispatch(input, "input", { cancelable: false });
  dispatch(input, "change", { cancelable: false, composed: false });
}

export const takesFolder = (input) => input.webkitdirectory;

/** The browser lists a folder in the background. */
export function folderRead(input) {
  return new Promise((resolve) => ["input", "cancel"].forEach((type) => input.addEventListener(type, () => resolve(), { once: true })));
}
