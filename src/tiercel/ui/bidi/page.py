"""One tab or window."""

import base64
import json
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any, Protocol

from msgspec.structs import asdict

from tiercel.core.waiting import Deadline
from tiercel.ui.backend.browser import FileInput
from tiercel.ui.backend.cookies import is_sent_to
from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import LAYOUT, Condition, Cookie, LoadAttempt, Rect
from tiercel.ui.bidi import console, cookies, network
from tiercel.ui.bidi.changes import Changes
from tiercel.ui.bidi.connection import Reply, decoded
from tiercel.ui.bidi.documents import BidiElement, BidiFrame
from tiercel.ui.bidi.frames import BidiFrames
from tiercel.ui.bidi.input import BidiInput
from tiercel.ui.bidi.network import BidiRequest
from tiercel.ui.bidi.session import Session
from tiercel.ui.errors import Interrupted, ProtocolError
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.modals import Modal, OpenModal, native_answer
from tiercel.ui.state.network import Response
from tiercel.ui.wire import Wire
from tiercel.ui.wire.page import ConnectedPage
from tiercel.ui.wire.sockets import record_socket

__tracebackhide__ = True

_QUIET, _POLL = 0.5, 0.05
"""The network is idle after this long without a request, which is checked this often."""
_LONGEST_NEWS = 2.0
"""The news of a download may come this long after its navigation has been cancelled."""


class Owner(Protocol):
    """What a page needs from its context."""

    session: Session
    changes: Changes
    id: str

    def handle(self, page: "BidiPage", frame: BidiFrame, event: str, params: Wire) -> None:
        """Apply an event that concerns the whole context."""

    def unblock(self, page: "BidiPage", request: BidiRequest | None, params: Wire) -> None:
        """Deal with a request that an intercept has stopped."""


class BidiPage(ConnectedPage):
    """A top-level browsing context."""

    launched = True
    main: BidiFrame
    input: BidiInput

    def __init__(self, context: Owner, id: str) -> None:
        super().__init__(context.session.connection, context.session.check_process)
        self._context, self._session, self.handle = context, context.session, id
        self._frames = BidiFrames(self._session, self)
        self.main, self.input = self._frames.main, BidiInput(self._session, self)
        self._busy_at, self._downloads = monotonic(), 0

    @property
    def test(self) -> CurrentTest:
        return self._context.changes.test

    def send(self, method: str, params: Wire) -> Reply:
        """Send a command without waiting."""
        return self._session.connection.send(method, params)

    def call(self, method: str, params: Wire) -> Wire:
        """Send a command, and wait for its result."""
        return self.finish(self.send(method, params)).result

    def privileged(self, name: str, *values: object) -> Reply:
        """Call a function of `js/firefox/chrome.js`."""
        return self._session.privileged(name, *values)

    def frames(self) -> Sequence[BidiFrame]:
        return list(self._frames)

    def idle(self, condition: Condition, seconds: float) -> bool:
        deadline = Deadline(seconds)
        with self.lock:
            self.input.flush()
            while not super().idle(condition, min(deadline.remaining, _POLL)):
                if deadline.expired:
                    return False
                self._note_quiet()
        return True

    def _note_quiet(self) -> None:
        is_busy = any(one._page is self for one in self.test.traffic.in_flight.values())
        if not is_busy and monotonic() - self._busy_at >= _QUIET:
            for frame in (one for one in self._frames if "load" in one.reached):
                frame.reached.add("networkidle")

    def bring_to_front(self) -> None:
        if self._session.front != self.handle:
            self.call("browsingContext.activate", {"context": self.handle})
            self._session.front = self.handle

    def has_opened(self) -> bool:
        return not self._awaits_url and "domcontentloaded" in self.main.reached

    def navigate(self, frame: Frame, url: str, wait: Callable[[Condition], None]) -> LoadAttempt:
        assert isinstance(frame, BidiFrame)
        moves, downloads, frame.given_up = frame.moves, self._downloads, {}
        reply = self.send("browsingContext.navigate", {"context": frame.id, "url": url, "wait": "none"})
        wait(lambda: reply.done or self._downloads > downloads)
        error = str(reply.error or "").rpartition("Error: ")[2]
        if isinstance(reply.error, Interrupted):
            self.finish(reply)
        if network.CANCELLED in error and frame.fetching and frame.fetching.response:
            self.wait(lambda: self._downloads > downloads or frame.moves > moves, _LONGEST_NEWS)
        if self._downloads > downloads:
            return LoadAttempt(lambda: True, is_download=True)
        is_cancelled = network.CANCELLED in error or "interrupted" in error
        ours = reply.result.get("navigation")

        def has_committed() -> bool:
            """A redirect by the last page may still arrive first, and Firefox reports that as ours."""
            rivals = {address for id, address in frame.given_up.items() if id != ours} - {url}
            was_redirected = frame.source and frame.source.redirected_from
            return frame.moves > moves and bool(frame.url not in rivals or was_redirected)

        return LoadAttempt(has_committed, error, is_cancelled)

    def reload(self) -> None:
        self.send("browsingContext.reload", {"context": self.handle})

    def traverse(self, distance: int) -> Condition | None:
        moves = {frame.id: frame.moves for frame in self._frames}
        try:
            self.call("browsingContext.traverseHistory", {"context": self.handle, "delta": distance})
        except ProtocolError as error:
            if "no such history entry" in str(error):
                return None
            raise
        return lambda: any(frame.moves > moves.get(frame.id, 0) for frame in self._frames)

    def response(self, frame: Frame) -> Response | None:
        return frame.source.response if isinstance(frame, BidiFrame) and frame.source else None

    def layout(self) -> tuple[Rect, Rect]:
        self.wait(lambda: self.main.isolated, self.test.navigation_timeout)
        if not (world := self.main.isolated):
            raise Interrupted("the page is still loading")
        view, whole = self.finish(world.run(LAYOUT)).value()
        return Rect(*view), Rect(*whole)

    def screenshot(self, seconds: float, clip: Rect | None = None, *, beyond: bool = False) -> bytes:
        area = {"origin": "document", "clip": {"type": "box", **asdict(clip)}} if clip else {}
        reply = self.send("browsingContext.captureScreenshot", {"context": self.handle, **area})
        return base64.b64decode(self.finish(reply, seconds).result["data"])

    def resource(self, url: str, seconds: float) -> bytes | None:
        deadline = Deadline(seconds)
        for request in reversed(self.test.traffic.requests.copy()):
            if isinstance(request, BidiRequest) and request.url == url and request.status == 200:
                reply = request.ask_for("response")
                if self.idle(lambda: reply.done, deadline.remaining) and not reply.error:  # noqa: B023
                    return decoded(reply.result["bytes"])
        return None

    def _storage(self, command: str, **params: object) -> Reply:
        partition = {"type": "storageKey", "userContext": self._context.id}
        return self.send(f"storage.{command}", {"partition": partition, **params})

    def cookies(self, urls: Sequence[str] | None) -> list[Cookie]:
        found = map(cookies.read, self._session.finish(self._storage("getCookies"))[0].result["cookies"])
        return [one for one in found if urls is None or any(is_sent_to(one, url) for url in urls)]

    def set_cookies(self, given: Sequence[Cookie]) -> None:
        self._session.finish(*(self._storage("setCookie", cookie=cookies.written(one)) for one in given))

    def clear_cookies(self) -> None:
        self._session.finish(self._storage("deleteCookies"))

    def close(self) -> None:
        self._session.finish(self.send("browsingContext.close", {"context": self.handle}))

    def leave(self) -> None:
        """The window has closed."""
        self.closed = True
        self._frames.forget_document(self.main)
        self._session.handlers.pop(self.handle, None)
        self._session.front = ""
        self.test.modals.forget(lambda one: one.page is self)
        self._arrive()
        self.emit("close", self)

    def handle_event(self, id: str, method: str, params: Wire) -> None:
        """Apply one event from any of the page's frames."""
        frame, (module, _, event), test = self._frames[id], method.partition("."), self.test
        if module == "script":
            self._reported(frame, json.loads(params["data"]["value"]))
        elif module == "network":
            self._note_traffic(frame, event, params)
        elif module == "log":
            network.note_complaint(test.traffic, params["text"] or "")
            self.emit(*test.console.add(*console.message(params, self)))
        elif module == "crash":
            self.crashed = True
            self.emit("crash", self)
        elif event == "contextCreated":
            self._frames.attach(frame, params["context"])
        elif event == "contextDestroyed" and frame.parent:
            self._frames.remove(frame)
        elif event == "userPromptOpened":
            self._arrive()
            test.modals.opened(self._dialog(params))
        elif event == "userPromptClosed":
            test.modals.forget(lambda one: one.owner is self)
        elif event == "fileDialogOpened":
            chooser = FileInput(self, BidiElement(frame, params["element"]), params["multiple"])
            self._context.changes.file_inputs.append(chooser)
            self.emit("filechooser", chooser)
        else:
            self._downloads += event == "downloadWillBegin"
            self._frames.handle(frame, event, params)
            self._context.handle(self, frame, event, params)
            if event in ("navigationCommitted", "navigationFailed", "downloadWillBegin"):
                self._arrive()

    def _dialog(self, opened: Wire) -> OpenModal:
        def deliver(result: Any) -> Reply:
            accept, typed = native_answer(result)
            answer = {"context": self.handle, "accept": accept, "userText": typed}
            return self.send("browsingContext.handleUserPrompt", answer)

        said = "" if opened["type"] == "beforeunload" else opened["message"]
        return OpenModal(Modal(opened["type"], said, opened.get("defaultValue", "")), self, deliver, self)

    def _note_traffic(self, frame: BidiFrame, event: str, params: Wire) -> None:
        self._busy_at, reuse = monotonic(), self._context.changes.reuse
        request = network.record(self.test.traffic, frame, event, params)
        if request and event == "beforeRequestSent":
            reuse.note_request(request.method, request.url)
            frame.fetching = request if params["navigation"] else frame.fetching
        elif request and request.response and event == "responseStarted":
            reuse.note_response(request.response.headers)
            if params["navigation"] and "cross-origin-opener-policy" in request.response.headers:
                reuse.forbid("an opener policy may have left session storage in another process")
            if params["navigation"] and request.status in (204, 205):
                self._frames.settle(frame, params["navigation"])
        if params["isBlocked"]:
            self._context.unblock(self, request if event == "beforeRequestSent" else None, params)

    def _reported(self, frame: BidiFrame, message: Wire) -> None:
        changes = self._context.changes
        match message["kind"]:
            case "document" | "isolated":
                changes.reuse.note_document(message["origin"])
                self._frames.greet(frame, message)
            case "opening":
                changes.opens_blank = message["isBlank"]
            case "receipt":
                frame.receipt = message["receipt"]
            case "popped":
                self._frames.move_within(frame, message["url"], is_new=False)
            case "drag":
                self.input.is_dragging = True
            case "websocket":
                record_socket(self, message["id"], message["event"], message["params"])
            case "worker":
                changes.reuse.forbid("the page had a separate worker")
                changes.has_workers = True
                changes.check_routes()
            case "markup":
                frame.has_plain_source = False
            case "lasting":
                changes.reuse.forbid(f"the page called {message['call']}")
            case _:
                self.receive(message, frame.own)
