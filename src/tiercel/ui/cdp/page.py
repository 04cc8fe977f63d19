"""One tab or window, with a session for itself and one for each out-of-process frame and worker."""

import base64
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, cast

import msgspec

from tiercel.core.waiting import Deadline
from tiercel.ui.backend.browser import FileInput
from tiercel.ui.backend.frames import Frame, World
from tiercel.ui.backend.page import Condition, Cookie, LoadAttempt, Rect
from tiercel.ui.cdp import console, dialogs, network
from tiercel.ui.cdp.changes import DOCUMENTS, Changes
from tiercel.ui.cdp.connection import Connection
from tiercel.ui.cdp.documents import CdpElement, CdpFrame, CdpWorld
from tiercel.ui.cdp.frames import WORLD, CdpFrames
from tiercel.ui.cdp.input import MARK, CdpInput
from tiercel.ui.cdp.session import Session
from tiercel.ui.errors import UiTimeout
from tiercel.ui.js import bundles
from tiercel.ui.state.console import Source
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.network import Response
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply, Then
from tiercel.ui.wire.page import ConnectedPage

__tracebackhide__ = True

AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
_BINDING = "__tiercelReport"
_FIRST_SIGNS = ("Page.frameNavigated", "Network.loadingFailed", "Page.javascriptDialogOpening")
_LOADS = {"Page.loadEventFired": "load", "Page.domContentEventFired": "domcontentloaded"}


class Owner(Protocol):
    """What a page needs from its browser."""

    connection: Connection
    changes: Changes
    launched: bool
    replaces_dialogs: bool
    check_process: Callable[[], None]


def _logged_value(session: Session, logged: Wire) -> Any:
    if "objectId" not in logged:
        return logged.get("value", logged.get("description"))
    call = {"functionDeclaration": "function () { return this }", "objectId": logged["objectId"]}
    return session.call("Runtime.callFunctionOn", {**call, "returnByValue": True})["result"].get("value")


class CdpPage(ConnectedPage):
    """A page target."""

    main: CdpFrame

    def __init__(self, browser: Owner, target: str, session: str) -> None:
        super().__init__(browser.connection, browser.check_process)
        self._browser, self.handle, self.launched = browser, target, browser.launched
        self._frames = CdpFrames(CdpFrame(target))
        self.main = self._frames.main
        self.session = Session(self, browser.connection, session, "page")
        self.input = CdpInput(self.session)
        self._asked: Wire = {}
        self._refusals: list[str] = []
        """The certificate errors for which we cancelled requests. The browser reports only the cancelling."""
        self.ready = self.set_up(self.session)

    def set_up(self, session: Session) -> Reply:
        """Enable events and add our scripts. A new target stays paused until the last command."""
        send, browser = session.send, self._browser
        if session.kind in DOCUMENTS:
            send("Page.enable")
            send("Page.getFrameTree", {}, lambda got: self._frames.describe(got["frameTree"]))
            send("Page.setLifecycleEventsEnabled", {"enabled": True})
            send("Runtime.enable")
            send("Runtime.addBinding", {"name": _BINDING})
            send("Log.enable")
            if browser.replaces_dialogs:
                send("Debugger.enable", {"maxScriptsCacheSize": 0})
            if self.test.trusts:
                send("Security.enable")
                send("Security.setOverrideCertificateErrors", {"override": True})
            self._inject(session)
            send("Emulation.setFocusEmulationEnabled", {"enabled": True})
            send("Target.setAutoAttach", AUTO_ATTACH)
        else:
            send("Runtime.enable")
        send("Network.enable")
        if session is self.session:  # now, since a request that is under way would lose its body
            send("Network.configureDurableMessages", network.DURABLE)
        for key, override in browser.changes.overrides.items():
            override.apply(session, key)
        return send("Runtime.runIfWaitingForDebugger")

    def _inject(self, session: Session, then: Then = None) -> None:
        mark, trace = MARK if self.launched else None, self.test.settings.trace
        isolated = bundles.script("world/index.js", mark=mark, trace=trace)
        options = {"launched": self.launched, "standInDialogs": self._browser.replaces_dialogs}
        own = bundles.script("main/index.js", bridge=self.test.settings.bridge, trace=trace, **options)
        for script in ({"source": isolated, "worldName": WORLD}, {"source": own}):
            session.send("Page.addScriptToEvaluateOnNewDocument", {**script, "runImmediately": True}, then)

    def _revive(self, session: Session) -> None:
        """Documents from the back/forward cache run no scripts anew, and may be older than our connection."""
        session.send("Page.getFrameTree", {}, lambda got: self._frames.describe(got["frameTree"]))
        session.send("Page.setLifecycleEventsEnabled", {"enabled": True})
        for method in ("Runtime.removeBinding", "Runtime.addBinding"):
            session.send(method, {"name": _BINDING})
        self._inject(session, lambda added: session.send("Page.removeScriptToEvaluateOnNewDocument", added))

    def leave(self, session: Session) -> None:
        """Forget a session that has ended, and fail its pending commands."""
        session.is_detached = True
        self._frames.forget_worlds(session)
        self.closed = self.closed or session is self.session
        self.test.modals.forget(lambda one: one.owner is session)
        self._forget_bridge_modals(session)
        reason = "the window was closed" if self.closed else "the frame was detached"
        if session is self.session:
            self._arrive()
            self.emit("close", self)
        self._connection.abandon(session.id, reason)

    @property
    def test(self) -> CurrentTest:
        return self._browser.changes.test

    def frames(self) -> Sequence[Frame]:
        return list(self._frames)

    def has_opened(self) -> bool:
        if self.main.is_blank:
            return self.ready.done and not (
                self._awaits_url if self.launched else self._browser.changes.popup_has_url
            )
        return self.ready.done and "domcontentloaded" in self.main.reached

    def navigate(self, frame: Frame, url: str, wait: Callable[[Condition], None]) -> LoadAttempt:
        assert isinstance(frame, CdpFrame)
        moves, session = frame.moves, frame.own.session if frame.own else self.session
        self._refusals.clear()
        reply = session.send("Page.navigate", {"url": url, "frameId": frame.id})
        wait(lambda: reply.done)
        result = self.finish(reply).result
        if result.get("isDownload"):
            return LoadAttempt(lambda: True, is_download=True)
        loader, error = result.get("loaderId"), result.get("errorText", "")
        if error == network.CANCELLED and self._refusals:
            error = self._refusals[-1]
        return LoadAttempt(
            lambda: loader in frame.loaders if loader else frame.moves > moves,
            "" if error == "net::ERR_HTTP_RESPONSE_CODE_FAILURE" else error,
            error == network.CANCELLED,
        )

    def reload(self) -> None:
        self.session.send("Page.reload")

    def traverse(self, distance: int) -> Condition | None:
        history = self.session.call("Page.getNavigationHistory")
        index = history["currentIndex"] + distance
        if not 0 <= index < len(history["entries"]):
            return None
        moves = {frame.id: frame.moves for frame in self._frames}
        self.session.call("Page.navigateToHistoryEntry", {"entryId": history["entries"][index]["id"]})
        return lambda: any(frame.moves > moves.get(frame.id, 0) for frame in self._frames)

    def response(self, frame: Frame) -> Response | None:
        loaders = cast(CdpFrame, frame).loaders
        return network.document_response(self.test.traffic, loaders[-1]) if loaders else None

    def layout(self) -> tuple[Rect, Rect]:
        metrics = self.session.call("Page.getLayoutMetrics")
        view = map(metrics["cssVisualViewport"].get, ("pageX", "pageY", "clientWidth", "clientHeight"))
        return Rect(*view), msgspec.convert(metrics["cssContentSize"], Rect)

    def screenshot(self, seconds: float, clip: Rect | None = None, *, beyond: bool = False) -> bytes:
        params: Wire = {"format": "png", "optimizeForSpeed": True, "captureBeyondViewport": beyond}
        if clip:
            params["clip"] = {**msgspec.structs.asdict(clip), "scale": 1}
        deadline = Deadline(seconds)
        while not (reply := self._capture(params, deadline.remaining)).done:
            if deadline.expired:
                raise UiTimeout(f"The page did not render within {deadline}. It may be busy, or hidden.")
        return base64.b64decode(self.finish(reply).result["data"])

    def _capture(self, params: Wire, seconds: float) -> Reply:
        """The reply never comes if the page navigates meanwhile."""
        documents, reply = self.main.documents, self.session.send("Page.captureScreenshot", params)
        self.wait(lambda: reply.done or self.main.documents != documents, seconds)
        return reply

    def resource(self, url: str, seconds: float) -> bytes | None:
        with self.lock:
            frames = [(one.id, one.own.session) for one in self._frames if one.own]
            asked = [
                session.send("Page.getResourceContent", {"frameId": id, "url": url}) for id, session in frames
            ]
        self.idle(lambda: all(one.done for one in asked), seconds)
        for found in (one.result for one in asked if one.result.get("content")):
            text: str = found["content"]
            return base64.b64decode(text) if found["base64Encoded"] else text.encode(errors="replace")
        return None

    def cookies(self, urls: Sequence[str] | None) -> list[Cookie]:
        if urls is None:  # deprecated, but Storage.getCookies cannot name the profile of an app's window
            found = self.session.call("Network.getAllCookies")
        else:
            found = self.session.call("Network.getCookies", {"urls": urls})
        return msgspec.convert(found["cookies"], list[Cookie])

    def set_cookies(self, cookies: Sequence[Cookie]) -> None:
        self.session.call("Network.setCookies", {"cookies": msgspec.to_builtins(cookies)})

    def clear_cookies(self) -> None:
        self.session.call("Network.clearBrowserCookies")

    def close(self) -> None:
        self._connection.call("Target.closeTarget", {"targetId": self.handle})

    def devtools_for_user(self, method: str, params: Wire, world: Callable[[], World | None]) -> Wire:
        self._browser.changes.sent_raw_commands = True
        if method.startswith(("Browser.", "SystemInfo.", "Target.")) and "Window" not in method:
            return self._connection.call(method, params)
        session = found.session if isinstance(found := world(), CdpWorld) else self.session
        reply = session.send(method, params)
        self.wait(lambda: reply.done, self.test.navigation_timeout, through_dialogs="Dialog" in method)
        return self.finish(reply, 0).result

    def handle_event(self, session: Session, method: str, params: Wire) -> None:
        """Apply one event from any of the page's sessions."""
        self._browser.changes.note(method, params)
        if method in _FIRST_SIGNS:
            self._arrive()
        if method.startswith("Network."):
            network.record(self.test.traffic, session, method, params)
        elif method == "Runtime.bindingCalled":
            if params["name"] == _BINDING:
                self._reported(session, params["executionContextId"], json.loads(params["payload"]))
        elif message := console.message(method, params):
            type, text, place = message
            where = place.get("url", ""), place.get("lineNumber", 0), place.get("columnNumber", 0)
            values = [partial(_logged_value, session, one) for one in params.get("args", ())]
            self.emit(*self.test.console.add(type, text, Source(self, *where, time.time() * 1000, values)))
        else:
            before = list(self._frames) if method in ("Page.frameAttached", "Page.frameDetached") else []
            self._frames.handle(session, method, params)
            self._report(session, method, params, before)
            self._react(session, method, params)
            if params.get("type") == "BackForwardCacheRestore":
                self._revive(session)

    def _report(self, session: Session, method: str, params: Wire, before: Sequence[Frame]) -> None:
        """A frame that only moves to another process is neither attached nor detached."""
        match method:
            case "Page.frameAttached" if (frame := self._frames[params["frameId"]]) not in before:
                self.emit("frameattached", frame)
            case "Page.frameDetached":
                for gone in set(before) - set(self._frames):
                    self.emit("framedetached", gone)
            case "Page.frameNavigated" | "Page.navigatedWithinDocument":
                self.emit("framenavigated", self._frames[params.get("frameId") or params["frame"]["id"]])
            case "Page.loadEventFired" | "Page.domContentEventFired" if session is self.session:
                self.emit(_LOADS[method], self)

    def _react(self, session: Session, method: str, params: Wire) -> None:
        test, changes = self.test, self._browser.changes
        match method:
            case "Fetch.requestPaused":
                test.routes.handle(network.CdpRoute(session, params))
            case "Security.certificateError" if test.trusts:
                network.answer_certificate_error(session, params, test.trusts, self._refusals.append)
            case "Inspector.targetCrashed" if session.kind in DOCUMENTS:
                self.crashed = True
                self.emit("crash", self)
            case "Page.windowOpen":
                changes.popup_has_url = params["url"].partition(":")[0] not in ("", "about", "javascript")
            case "Page.fileChooserOpened":
                node, multiple = params.get("backendNodeId"), params["mode"] == "selectMultiple"
                found = FileInput(self, CdpElement(session, node), multiple) if node else None
                changes.file_inputs.append(found)
                if found:
                    self.emit("filechooser", found)
            case "Page.javascriptDialogOpening":
                test.modals.opened(dialogs.native(session, params))
            case "Page.javascriptDialogClosed":
                test.modals.forget(lambda one: one.owner is session)
            case "Runtime.executionContextDestroyed" | "Runtime.executionContextsCleared":
                self._forget_bridge_modals(session, params.get("executionContextId"))
            case "Debugger.paused":
                top = params["callFrames"][0] if params["callFrames"] else {}
                if top.get("functionName") == "tiercelDialog":
                    test.modals.opened(dialogs.replacement(session, top["callFrameId"], self._asked))
                else:  # the app's own `debugger` statement
                    session.send("Debugger.resume")

    def _forget_bridge_modals(self, session: Session, only: int | None = None) -> None:
        self.test.modals.forget(
            lambda one: isinstance(one.owner, CdpWorld) and one.owner.is_among(session, only)
        )

    def _reported(self, session: Session, world: int, message: Wire) -> None:
        if message["kind"] == "world":
            self._frames.world_reported(session, world)
        elif message["kind"] == "lasting":
            self._browser.changes.reuse.forbid(f"the page called {message['call']}")
        elif message["kind"] == "left":
            if frame := self._frames.holder(session, world):
                self.receive(message, frame.own)
        elif message["kind"] == "dialog":
            self._asked = message
        else:
            self.receive(message, self._frames.own_world(session, world))
