"""WebSockets: those that a page has opened, and routes that stand in for their server."""

import base64
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from tiercel.ui.errors import Interrupted, UiError
from tiercel.ui.js import Json
from tiercel.ui.state.history import History
from tiercel.ui.state.listeners import Handler, Listeners, complete
from tiercel.ui.state.turns import Turns, wait_for_handlers
from tiercel.ui.text.patterns import UrlPattern, url_matches

__tracebackhide__ = True

Message = str | bytes
_EVENTS = {"framesent": "sent", "framereceived": "received", "socketerror": "error", "close": "closed"}
"""Each with its label in a trace."""
_JOBS_IN_A_TURN = 100
_COMMAND = "(...values) => __tiercelSockets(...values)"


class WebSocket:
    """A page's connection to a server."""

    def __init__(self, url: str, listeners: Listeners, page: object) -> None:
        self.url, self.closed, self._listeners, self._page = url, False, listeners, page
        self._handlers: list[tuple[str, Handler]] = []

    def __repr__(self) -> str:
        return f"<WebSocket {self.url}>"

    def on(self, event: str, handler: Handler) -> None:
        """Call `handler` for each "framesent", "framereceived", "socketerror" or "close"."""
        if event not in _EVENTS:
            raise ValueError(f'"{event}" is not one of {", ".join(_EVENTS)}.')
        self._handlers.append((event, handler))

    def off(self, event: str, handler: Handler) -> None:
        """Stop calling `handler`."""
        self._handlers = [one for one in self._handlers if one != (event, handler)]

    def _announce(self) -> None:
        """Its events join the queue of whoever listens for it, so a handler that they add misses none."""
        listeners = self._listeners
        listeners.history.add("socket", "opened", url=self.url)
        if first := next((one for one in listeners.all if one.event == "websocket"), None):
            own = replace(first, event="socket", handler=self._call, page=self, once=False, is_running=False)
            listeners.all = [*listeners.all, own]
            listeners.emit("websocket", self, self._page)

    def _emit(self, event: str, value: object) -> None:
        self._listeners.history.add("socket", _EVENTS[event], "" if value is self else value, self.url)
        self._listeners.emit("socket", (event, value), self)

    def _call(self, emitted: tuple[str, object]) -> None:
        self.closed = emitted[0] == "close"
        for handler in [one for event, one in self._handlers if event == emitted[0]]:
            complete(handler(emitted[1]))


class WebSocketRoute:
    """One side of a routed WebSocket: the page's, or the server's, which `connect_to_server` returns.

    Whatever a side has no handler for goes on to the other side.
    """

    def __init__(self, url: str, protocols: list[str], command: Callable[..., object], side: str) -> None:
        self.url, self.protocols = url, protocols
        self._command, self._side = command, side
        self._other: WebSocketRoute | None = None
        self._on_message: Callable[[Message], object] | None = None
        self._on_close: Callable[[int | None, str | None], object] | None = None

    def send(self, message: Message) -> None:
        """Send a message to this side."""
        data = message if isinstance(message, str) else {"base64": base64.b64encode(message).decode()}
        self._command("send", self._side, data)

    def close(self, *, code: int | None = None, reason: str | None = None) -> None:
        """Close this side."""
        self._command("close", self._side, code, reason, True)

    def on_message(self, handler: Callable[[Message], object]) -> None:
        """Pass this side's messages to `handler`."""
        self._on_message = handler

    def on_close(self, handler: Callable[[int | None, str | None], object]) -> None:
        """Call `handler` with the code and the reason when this side closes."""
        self._on_close = handler

    def connect_to_server(self) -> "WebSocketRoute":
        """Connect to the real server, and return its side."""
        if self._other:
            raise UiError(f"Already connected to the server at {self.url}.")
        self._other = WebSocketRoute(self.url, self.protocols, self._command, "server")
        self._other._other = self
        self._command("connect")
        return self._other

    def _hear(self, report: Json) -> None:
        if (data := report.get("data")) is not None:
            if receive := self._on_message or (self._other.send if self._other else None):
                complete(receive(data if isinstance(data, str) else base64.b64decode(data["base64"])))
            return
        code, reason = report.get("code"), report.get("reason")
        if self._on_close:
            complete(self._on_close(code, reason))
        if not (self._on_close and self._other):
            self._command("close", (self._other or self)._side, code, reason, report.get("wasClean", True))


class SocketRule(NamedTuple):
    """With a `page`, it applies only to that page of the back end's, and comes before the other rules."""

    url: UrlPattern
    handler: Callable[[WebSocketRoute], object]
    page: object = None


class Sockets:
    """The WebSockets of one test. Routes' handlers run in order, on one thread, and `keep` gets errors."""

    def __init__(self, keep: Callable[[BaseException, str], None], history: History) -> None:
        self.rules: list[SocketRule] = []
        self.open: dict[object, WebSocket] = {}
        """The keys are the back end's."""
        self.turns: Turns | None = None
        self._keep, self._history = keep, history
        self._routed: dict[str, WebSocketRoute] = {}
        self._jobs: deque[Callable[[], None]] = deque()
        self._lock = threading.Lock()

    def receive(self, report: Json, run: Callable[..., object], page: object) -> None:
        """Take a report from `js/sockets.js`. `run` calls a function in its document. This never blocks."""
        with self._lock:
            self._jobs.append(partial(self._apply, report, partial(run, _COMMAND, report["id"]), page))
            if len(self._jobs) == 1:
                threading.Thread(None, self._work, "tiercel-sockets", (self._ask(),), daemon=True).start()

    def _ask(self) -> AbstractContextManager[None]:
        return self.turns.ask() if self.turns else nullcontext()

    def wait(self, seconds: float) -> None:
        """Wait until the reports so far have been handled."""
        with self._lock:
            if not self._jobs:
                return
            self._jobs.append((done := threading.Event()).set)
        wait_for_handlers(done.is_set, seconds)

    def _work(self, turn: AbstractContextManager[None]) -> None:
        """Turns are asked for early, so what a call makes the page send is handled before it returns."""
        with suppress(Interrupted):  # the context has closed
            while True:
                with turn:
                    if not all(self._do_next() for _ in range(_JOBS_IN_A_TURN)):
                        return
                    turn = self._ask()

    def _do_next(self) -> bool:
        """Whether more jobs remain."""
        try:
            self._jobs[0]()
        except BaseException as error:  # pytest.fail() raises no Exception
            self._keep(error, "a WebSocket")
        with self._lock:
            self._jobs.popleft()
            return bool(self._jobs)

    def _noted(self, url: str, command: Callable[..., object], name: str, *values: object) -> None:
        if name == "open":
            self._history.add("socket", "opened", "by a route", url)
        elif name == "send" and values[0] == "page":
            self._history.add("socket", "received", values[1], url)
        elif name == "close" and values[0] == "page":
            self._history.add("socket", "closed", " ".join(map(str, filter(None, values[1:3]))), url)
        command(name, *values)

    def _apply(self, report: Json, command: Callable[..., object], page: object) -> None:
        if not (url := report.get("url")):
            route = self._routed.get(report["id"])
            if side := route and (route if report["side"] == "page" else route._other):
                if side is route and not route._other and "data" in report:  # or the real socket has it
                    self._history.add("socket", "sent", report["data"], side.url)
                side._hear(report)
            return
        for rule in sorted(self.rules, key=lambda one: one.page is not None)[::-1]:
            if rule.page in (None, page) and (
                rule.url(url) if callable(rule.url) else url_matches(rule.url, url)
            ):
                command = partial(self._noted, url, command)
                route = self._routed[report["id"]] = WebSocketRoute(url, report["protocols"], command, "page")
                complete(rule.handler(route))
                if not route._other:
                    command("open")
                return
        command("pass")
