// The entry of what we add to the page's own world. `options` comes from the driver.

import { answerBridge, askBridge, drainBridge, followBridge } from "./adapter.js";
import { reportLastingCalls, shareClosedRoots, standInForDialogs } from "./hooks.js";
import { conclude, runScript } from "./script.js";

if (!globalThis.__tiercelHooks) {
  const value = Object.freeze({ conclude, runScript, answerBridge, askBridge, drainBridge, followBridge });
  Object.defineProperty(globalThis, "__tiercelHooks", { value });
  shareClosedRoots();
  if (options.launched) reportLastingCalls();
  if (options.standInDialogs) standInForDialogs();
}
if (globalThis.__tiercelReport) Object.defineProperty(globalThis, "__tiercelReport", { enumerable: false });
globalThis.__tiercelHooks.followBridge(options.bridge, options.bridge === "__tiercel");
