// The few things that can be observed only inside the page's own world.

const { stringify } = JSON;

export const tell = (message) => globalThis.__tiercelReport?.(stringify(message));

/** A proxy keeps the name, the length and the look of the built-in. */
export function wrap(owner, name, around) {
  if (typeof owner?.[name] !== "function") return;
  const { apply: call } = Reflect;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, values) => around(() => call(original, self, values), values, self),
  });
}

/**
 * A closed root stays closed to the page, and opens to our isolated world. Events hide nodes that are in
 * such a root, so a marker crosses over first, and then stands in the still empty root for a moment.
 */
export function shareClosedRoots() {
  const [Carrier, Signal, Marker, dispatch] = [FocusEvent, Event, Comment, dispatchEvent.bind(globalThis)];
  wrap(Element.prototype, "attachShadow", (attach) => {
    const root = attach();
    if (root.mode === "closed") {
      const marker = new Marker();
      dispatch(new Carrier("tiercel:marker", { relatedTarget: marker }));
      root.append(marker);
      marker.dispatchEvent(new Signal("tiercel:placed"));
      marker.remove();
    }
    return root;
  });
}

/** What a window reports as it closes is lost, so the trace has to hear of it before. */
export function announceClosing() {
  const [Signal, dispatch] = [Event, dispatchEvent.bind(globalThis)];
  wrap(globalThis, "close", (close) => (dispatch(new Signal("tiercel:closing")), close()));
}

const LASTING = {
  Clipboard: ["read", "readText"],
  Document: ["requestStorageAccess"],
  Geolocation: ["getCurrentPosition", "watchPosition"],
  IdleDetector: ["requestPermission"],
  MediaDevices: ["getUserMedia", "getDisplayMedia"],
  Navigator: ["requestMIDIAccess", "registerProtocolHandler"],
  Notification: ["requestPermission"],
  ServiceWorkerContainer: ["register"],
  StorageManager: ["persist"],
  window: ["fetchLater", "getScreenDetails", "queryLocalFonts"],
};

/** These calls ask for a permission, or start work that outlives the document. */
export function reportLastingCalls() {
  for (const [owner, names] of Object.entries(LASTING)) {
    for (const name of names) {
      const holder = globalThis[owner];
      wrap(holder?.[name] ? holder : holder?.prototype, name, (call) => {
        tell({ kind: "lasting", call: `${owner}.${name}` });
        return call();
      });
    }
  }
}

/**
 * For webviews whose dialogs the protocol cannot answer. The debugger pauses the script, as the real
 * dialog would, until the driver has set `answer`. With no driver there, the real dialog opens.
 */
export function standInForDialogs() {
  for (const type of ["alert", "confirm", "prompt"]) {
    wrap(globalThis, type, function tiercelDialog(real, [message = "", preset = ""]) {
      const dialog = { answer: undefined };
      tell({ kind: "dialog", type, message: `${message}`, preset: `${preset}` });
      // oxlint-disable-next-line no-debugger
      debugger;
      if (dialog.answer === undefined) return real();
      return type === "alert" ? undefined : dialog.answer;
    });
  }
  // The beforeunload dialog has no replacement, so it is suppressed.
  addEventListener("beforeunload", (event) => event.stopImmediatePropagation(), true);
}
