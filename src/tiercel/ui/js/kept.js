// The values that the driver has handles for. Each world has its own table, and a node is in both.

const { FocusEvent: NodeCarrier, performance: bothWorlds } = globalThis;
const announce = bothWorlds.dispatchEvent.bind(bothWorlds);
let sharing = false;

/** By the key "ID.INDEX". The driver never uses an id twice, so a handle cannot reach into a later document. */
export const keptValues = new Map();
export const HANDLE_GONE = "the handle was disposed, or belongs to another frame or an earlier page";

/**
 * An event takes each node to the other world. `performance` is in no tree, so it sees into shadow roots,
 * and it keeps its listeners through `document.open()`.
 * Returns false if nobody took them: with scripts turned off, no listener runs in the page's own world.
 */
export function shareNodes(id, nodes) {
  sharing = true;
  const taken = nodes.map((node, index) => {
    keptValues.set(`${id}.${index}`, node);
    return !announce(new NodeCarrier("tiercel:node", { relatedTarget: node, detail: id, cancelable: true }));
  });
  sharing = false;
  return taken.every(Boolean);
}

export function receiveNodes() {
  let [id, index] = [0, 0];
  bothWorlds.addEventListener("tiercel:node", (event) => {
    if (sharing) return;
    [id, index] = [event.detail, event.detail === id ? index + 1 : 0];
    keptValues.set(`${id}.${index}`, event.relatedTarget);
    event.preventDefault();
  });
}

export const releaseKept = (keys) => keys.forEach((key) => keptValues.delete(key));
