// Runs in Firefox's own window, and does what WebDriver BiDi has no command for.

const { NavigableManager } = ChromeUtils.importESModule("chrome://remote/content/shared/NavigableManager.sys.mjs");
const tabOf = (id) => NavigableManager.getBrowsingContextById(id);
const emulated = { byContext: new Map(), byTab: new Map() };

function applyEmulation(tab) {
  Object.assign(tab, emulated.byContext.get(tab.originAttributes.userContextId), emulated.byTab.get(tab.browserId));
}

Services.obs.addObserver((tab) => tab.isContent && !tab.parent && applyEmulation(tab), "browsing-context-attached");

/** Set properties of the tabs with these ids, and unless it is for `one` alone, of their context's later tabs. */
function emulate(ids, properties, one) {
  const tabs = ids.map(tabOf).filter(Boolean);
  const [table, key] = one ? [emulated.byTab, tabs[0].browserId] : [emulated.byContext, tabs[0].originAttributes.userContextId];
  table.set(key, { ...table.get(key), ...properties });
  for (const tab of tabs) Object.assign(tab, properties);
}

/** Nobody sees them. Drawing the toolbars costs more than most pages do, and an open menu would take the keys. */
function hideControls(window) {
  window.gNavToolbox?.style.setProperty("display", "none");
  const menu = window.document.getElementById("contentAreaContextMenu");
  if (menu) menu.openPopupAtScreen = () => {};
}

/** Resolves with the id of the next tab whose process dies. */
const crashed = [];
let tellCrash = () => {};
Services.obs.addObserver((loader) => {
  crashed.push(NavigableManager.getIdForBrowser(loader.ownerElement));
  tellCrash();
}, "oop-frameloader-crashed");

async function nextCrashes() {
  if (!crashed.length) await new Promise((resolve) => (tellCrash = resolve));
  return crashed.splice(0);
}

/** As a paste would, to whatever has the focus. */
function insert(id, text) {
  tabOf(id).topChromeWindow.windowUtils.sendContentCommandEvent("insertText", null, text);
}

const inputMethod = Cc["@mozilla.org/text-input-processor;1"].createInstance(Ci.nsITextInputProcessor);

/** One step of an input method: "keydown" or "keyup" with a key, or "compose" or "commit" with text. */
function useInputMethod(id, step, value) {
  const { topChromeWindow } = tabOf(id);
  inputMethod.beginInputTransactionForTests(topChromeWindow);
  if (step === "commit") return void inputMethod.commitCompositionWith(value);
  if (step !== "compose") return void inputMethod[step](new topChromeWindow.KeyboardEvent("", value));
  inputMethod.setPendingCompositionString(value);
  inputMethod.appendClauseToPendingComposition(value.length, inputMethod.ATTR_RAW_CLAUSE);
  inputMethod.setCaretInPendingComposition(value.length);
  inputMethod.flushPendingComposition();
}

const fetching = new WeakMap();
Services.obs.addObserver((subject) => {
  const channel = subject.QueryInterface(Ci.nsIHttpChannel);
  const frame = channel.isDocument && channel.loadInfo.targetBrowsingContext;
  if (frame) fetching.set(frame, channel);
}, "http-on-modify-request");

/** End the request for a frame's next document with a network error, for which Firefox shows its error page. */
function refuse(id, error) {
  fetching.get(tabOf(id))?.cancel(Cr[error]);
}

/** Delete all that the tab's context has stored, and the tab's history. */
async function wipe(id) {
  const tab = tabOf(id);
  const pattern = { userContextId: tab.originAttributes.userContextId };
  const text = JSON.stringify(pattern);
  Services.cookies.removeCookiesWithOriginAttributes(text);
  Services.perms.removePermissionsWithAttributes(text, [], []);
  Services.cache2.clear(); // its entries are partitioned, so the pattern would miss them
  ChromeUtils.clearResourceCache({ target: "content" });
  Services.obs.notifyObservers(null, "clear-origin-attributes-data", text);
  tab.sessionHistory.purgeHistory(tab.sessionHistory.count);
  const request = Services.qms.clearStoragesForOriginAttributesPattern(text);
  await new Promise((resolve) => (request.callback = resolve));
  return request.resultCode === Cr.NS_OK;
}

function emptyClipboard() {
  const { clipboard } = Services;
  for (const kind of [clipboard.kGlobalClipboard, clipboard.kSelectionClipboard]) {
    if (clipboard.isClipboardTypeSupported(kind)) clipboard.emptyClipboard(kind);
  }
}

/** Accept this one certificate from this one server. */
function trust(host, port, certificate) {
  const database = Cc["@mozilla.org/security/x509certdb;1"].getService(Ci.nsIX509CertDB);
  const overrides = Cc["@mozilla.org/security/certoverride;1"].getService(Ci.nsICertOverrideService);
  overrides.rememberValidityOverride(host, port, {}, database.constructX509FromBase64(certificate), true);
}

globalThis.__tiercel = { emptyClipboard, emulate, insert, nextCrashes, refuse, trust, useInputMethod, wipe };
if (options.headless) {
  hideControls(window);
  Services.obs.addObserver(hideControls, "browser-window-before-show");
}
