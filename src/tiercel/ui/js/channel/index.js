// The entry for protocols that have one world in each document, no bindings, and few events. It runs before the
// other scripts, and stands in for all three.

import { call, forgetCalls, heldElement, sentAt } from "./calls.js";
import { askFrame, describeElement, listenForIdentity } from "./frames.js";
import { chooseFiles, holdChoosers, listenForChoosers } from "./files.js";
import { insertText, listenForInput, takeTrust } from "./input.js";
import { announce, connect, isAt, post, take } from "./posting.js";
import { hookDialogs, hookDocument, listenForNavigation, reportChanges } from "./watching.js";

/** Our scripts use these copies, so neither the page nor the fake clock can change them. */
function builtIns() {
  const copies = Object.fromEntries(options.builtIns.map((name) => [name, globalThis[name]]));
  const bound = (name) => [name, performance[name].bind(performance)];
  copies.performance = { timeOrigin: performance.timeOrigin, ...Object.fromEntries(["now", "getEntriesByName"].map(bound)) };
  copies.JSON = { parse: JSON.parse, stringify: JSON.stringify };
  return Object.freeze(copies);
}

/** `document.open()` removes every listener, so they are added again and again. */
function listen() {
  listenForChoosers();
  listenForIdentity();
  listenForInput();
  listenForNavigation();
}

if (!globalThis.__tiercelChannel) {
  const copies = builtIns();
  const refresh = () => (listen(), reportChanges());
  const value = Object.freeze({
    builtIns: copies, askFrame, chooseFiles, describeElement, heldElement, holdChoosers, insertText, sentAt, takeTrust,
    call: (...values) => call(copies, refresh, ...values),
    isAt,
    once: (start) => ((text) => text && post(text))(start()),
    take: (...values) => (refresh(), take(...values)),
    start: (token) => (connect(token), forgetCalls(), announce(), refresh()),
  });
  Object.defineProperty(globalThis, "__tiercelChannel", { value });
  Object.defineProperty(globalThis, "__tiercelReport", { value: post, configurable: true });
  hookDocument();
  if (options.token) hookDialogs();
}
globalThis.__tiercelChannel.start(options.token);
