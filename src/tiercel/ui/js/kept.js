// The values that the driver has handles for. Each world has its own table, and a node is in both.

const { InputEvent: NodeCarrier, StaticRange: NodeRange, performance: bothWorlds } = globalThis;
const announce = bothWorlds.dispatchEvent.bind(bothWorlds);

/** By the key "ID.INDEX". The driver never uses an id twice, so a handle cannot reach into a later document. */
export const keptValues = new Map();
export const HANDLE_GONE = "the handle was disposed, or belongs to another frame or an earlier page";

/** A range is the only part of an event that brings any node to another world, even from a shadow root. */
export function shareNodes(id, nodes) {
  const targetRanges = nodes.map((node) => new NodeRange({ startContainer: node, endContainer: node, startOffset: 0, endOffset: 0 }));
  announce(new NodeCarrier("tiercel:nodes", { data: id, targetRanges }));
}

/** Unlike the window, `performance` keeps its listeners through `document.open()`. */
export function receiveNodes() {
  bothWorlds.addEventListener("tiercel:nodes", (event) => {
    event.getTargetRanges().forEach((range, index) => keptValues.set(`${event.data}.${index}`, range.startContainer));
  });
}

export const releaseKept = (keys) => keys.forEach((key) => keptValues.delete(key));
