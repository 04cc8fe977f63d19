// Reports what another protocol would send events for: dialogs, load states and navigations.

import { wrap } from "../main/hooks.js";
import { announce, current, send } from "./posting.js";

let known = {};
let lastClick = null;

function leadsAway({ link, event }) {
  const isFragment = link.href.includes("#") && link.href.split("#")[0] === location.href.split("#")[0];
  return !isFragment && !event.defaultPrevented && !link.hasAttribute("download") && /^(https?|file):/.test(link.href);
}

function noteClick(event) {
  const link = event.composedPath().find((one) => one instanceof HTMLAnchorElement || one instanceof HTMLAreaElement);
  if (link?.target === "_blank") send({ kind: "opening", url: link.href });
  else if (/^(_self)?$/.test(link?.target) && event.isTrusted) lastClick = { link, event };
}

function reportMove() {
  send({ kind: "moved", url: (known.url = location.href) });
}

function reportState(state) {
  if (known.state !== state) send({ kind: "state", state: (known.state = state) });
}

export function reportChanges() {
  if (known.id !== current.id) [known, lastClick] = [{ id: current.id, url: location.href, state: document.readyState }, null];
  if (known.url !== location.href) reportMove();
  if (document.readyState === "complete") reportState("complete");
  if (lastClick && !lastClick.event.eventPhase) {
    if (leadsAway(lastClick)) send({ kind: "leaving" });
    lastClick = null;
  }
}

const reportParsed = () => reportState("interactive");
const reportReturn = ({ persisted }) => persisted && announce();

export function listenForNavigation() {
  addEventListener("click", noteClick, true);
  addEventListener("popstate", reportMove, true);
  addEventListener("DOMContentLoaded", reportParsed, true);
  addEventListener("pageshow", reportReturn, true);
  for (const type of ["hashchange", "readystatechange"]) addEventListener(type, reportChanges, true);
}

const then = (report) => (call) => {
  const result = call();
  report();
  return result;
};

/** WebKit gives cookies only for a URL, so the driver has to know where they are. */
function hookCookies() {
  const cookie = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
  wrap(cookie, "set", (set, [line]) => (send({ kind: "cookie", attributes: `${line}`.replace(/^[^;]*/, "") }), set()));
  Object.defineProperty(Document.prototype, "cookie", cookie);
}

/** WebKit pauses a request before it has its cookies, so the driver cannot see that it would get none. */
function reportBareFetch(fetch, [input, init]) {
  const url = (init?.credentials ?? input?.credentials) === "omit" && URL.parse(input?.url ?? input, document.baseURI);
  if (url) send({ kind: "bare", url: url.href.split("#")[0] });
  return fetch();
}

export function hookDocument() {
  hookCookies();
  if (options.token) wrap(globalThis, "fetch", reportBareFetch);
  wrap(globalThis, "open", (open, [url = ""]) => (send({ kind: "opening", url: `${url}` }), open()));
  for (const name of ["pushState", "replaceState"]) wrap(History.prototype, name, then(reportMove));
  const reportMarkup = then(() => send({ kind: "markup" })); // it may have closed shadow roots
  for (const owner of [Element.prototype, ShadowRoot.prototype]) wrap(owner, "setHTMLUnsafe", reportMarkup);
  wrap(Document, "parseHTMLUnsafe", reportMarkup);
  for (const name of ["write", "writeText"]) wrap(globalThis.Clipboard?.prototype, name, then(() => send({ kind: "lasting", call: "copy" })));
  const reportWorker = then(() => send({ kind: "worker" }));
  wrap(globalThis.ServiceWorkerContainer?.prototype, "register", reportWorker);
  globalThis.SharedWorker &&= new Proxy(SharedWorker, { construct: (...values) => reportWorker(() => Reflect.construct(...values)) });
}

export function hookDialogs() {
  for (const type of ["alert", "confirm", "prompt"]) {
    wrap(globalThis, type, (show, [message = "", preset = ""]) => {
      send({ kind: "dialog", type, message: `${message}`, preset: `${preset}` });
      return then(() => send({ kind: "dialog" }))(show);
    });
  }
}
