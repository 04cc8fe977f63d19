// The entry of what we add to the page's own world. `options` comes from the driver.

import { keptValues, receiveNodes, releaseKept } from "../kept.js";
import { answerBridge, askBridge, drainBridge, followBridge } from "./adapter.js";
import { answerCall, expose } from "./exposed.js";
import { announceClosing, reportLastingCalls, shareClosedRoots, standInForDialogs } from "./hooks.js";
import { conclude, keep, runScript } from "./script.js";

if (!globalThis.__tiercelHooks) {
  const value = Object.freeze({
    conclude, keep, keptValues, releaseKept, runScript, answerCall, expose, answerBridge, askBridge, drainBridge, followBridge,
  });
  Object.defineProperty(globalThis, "__tiercelHooks", { value });
  shareClosedRoots();
  receiveNodes();
  if (options.trace) announceClosing();
  if (options.launched) reportLastingCalls();
  if (options.standInDialogs) standInForDialogs();
}
if (globalThis.__tiercelReport) Object.defineProperty(globalThis, "__tiercelReport", { enumerable: false });
globalThis.__tiercelHooks.followBridge(options.bridge, options.bridge === "__tiercel");
