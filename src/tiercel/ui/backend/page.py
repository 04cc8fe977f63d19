"""One tab or window."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct

from tiercel.core.waiting import Deadline, show_duration
from tiercel.ui.backend import copies, unsupported
from tiercel.ui.backend.frames import Frame, World
from tiercel.ui.backend.input import Input
from tiercel.ui.errors import UiTimeout
from tiercel.ui.js import Json
from tiercel.ui.state import listeners
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.network import Response
from tiercel.ui.state.pending import Pending
from tiercel.ui.state.turns import TURN, waiting

__tracebackhide__ = True

P = TypeVar("P", bound=Pending)
Condition = Callable[[], object]

_NEXT_TASK = "() => new Promise((done) => setTimeout(done))"
_LONGEST_TASK = 1.0
LAYOUT = """() => {
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
  const whole = [0, 0, Math.max(scrollWidth, innerWidth), Math.max(scrollHeight, innerHeight)];
  return [[visualViewport.pageLeft, visualViewport.pageTop, innerWidth, innerHeight], whole];
}"""
"""For a protocol that has no command for `Page.layout`."""


class Rect(Struct, frozen=True):
    """A rectangle in CSS pixels."""

    x: float
    y: float
    width: float
    height: float


class Cookie(Struct, frozen=True, rename="camel", omit_defaults=True):
    """A cookie, with the fields of Playwright's storage state."""

    name: str
    value: str
    url: str | None = None
    domain: str | None = None
    path: str | None = None
    expires: Annotated[float, Meta(ge=-1e15, le=1e15)] | None = None
    http_only: bool | None = None
    secure: bool | None = None
    same_site: Literal["Strict", "Lax", "None"] | None = None
    partition_key: Any = None


class LoadAttempt(Struct, frozen=True):
    """The browser's first answer to a navigation. `committed` becomes true once the frame has moved."""

    committed: Condition
    error: str = ""
    cancelled: bool = False
    is_download: bool = False


class Page(ABC):
    """A tab or window. The back end sets these attributes, and keeps them up to date."""

    handle: str
    """Identifies the window to `Browser.open`. It is opaque."""
    launched: bool
    """Whether Tiercel started the browser, rather than attached to an app."""
    main: Frame
    input: Input
    lock: AbstractContextManager[object]
    """While it is held, the back end changes no state. It is reentrant."""
    opener: "Page | None" = None
    closed = crashed = False
    delivered = settled = strays = 0
    """From the input guard: the last token that it let through, the last that the page has finished
    handling, and the number of presses that it swallowed because they were meant for another document."""

    @property
    @abstractmethod
    def test(self) -> CurrentTest:
        """The test that owns the page now."""

    @property
    @abstractmethod
    def is_disconnected(self) -> bool:
        """Whether the connection to the browser has ended."""

    @abstractmethod
    def frames(self) -> Sequence[Frame]:
        """All frames, the main one first."""

    @abstractmethod
    def idle(self, condition: Condition, seconds: float) -> bool:
        """Keep the state up to date until the condition holds. False if time runs out. It never raises."""

    @abstractmethod
    def wake(self) -> None:
        """Make the threads that are in `idle` check their conditions."""

    @abstractmethod
    def check_alive(self) -> None:
        """Raise `Crashed` or `Interrupted` if the page is gone."""

    @abstractmethod
    def has_opened(self) -> bool:
        """Whether a popup has parsed the document that it was opened for."""

    @abstractmethod
    def navigate(self, frame: Frame, url: str, wait: Callable[[Condition], None]) -> LoadAttempt:
        """Start loading a URL. Block only through `wait`, which enforces the caller's timeout."""

    @abstractmethod
    def reload(self) -> None:
        """Start reloading the main frame."""

    @abstractmethod
    def traverse(self, distance: int) -> Condition | None:
        """Start moving through the history. Returns a check that it has, or None at either end."""

    def bring_to_front(self) -> None:  # noqa: B027
        """Called before input, for a browser in which only one window at a time has the focus."""

    def has_taken(self, token: int, sent: Sequence[Pending]) -> bool:
        """Whether this guarded input is known to have arrived, though the page can no longer be asked."""
        return self.delivered == token

    def response(self, frame: Frame) -> Response | None:
        """The response for the frame's document, if it is known."""
        return None

    @abstractmethod
    def layout(self) -> tuple[Rect, Rect]:
        """The visible part of the document, and the whole document."""

    @abstractmethod
    def screenshot(self, seconds: float, clip: Rect | None = None, *, beyond: bool = False) -> bytes:
        """A PNG of the viewport, or of `clip` within the document. `beyond` if it is not all in view."""

    def resource(self, url: str, seconds: float) -> bytes | None:
        """A style sheet, image or font that the browser still has. It never raises."""
        return None

    def cookies(self, urls: Sequence[str] | None) -> list[Cookie]:
        """All cookies, or those that would be sent to these URLs."""
        raise unsupported("reading cookies")

    def set_cookies(self, cookies: Sequence[Cookie]) -> None:
        """Add cookies. Each has a URL or a domain."""
        raise unsupported("setting cookies")

    def clear_cookies(self) -> None:
        """Delete all cookies."""
        raise unsupported("clearing cookies")

    @abstractmethod
    def close(self) -> None:
        """Ask the browser to close the window."""

    def devtools_for_user(self, method: str, params: Json, world: Callable[[], World | None]) -> Json:
        """Only for `ui.cdp()`. `world` gives the frame to send it to, or None for the whole page."""
        raise unsupported("the Chrome DevTools Protocol")

    @property
    def is_gone(self) -> bool:
        """Whether it has closed, crashed or been disconnected."""
        return self.closed or self.crashed or self.is_disconnected

    def emit(self, event: str, value: object) -> None:
        """The back end calls this for each event of this page that `api/events.py` lists."""
        self.test.listeners.emit(event, value, self)

    def announce(self) -> None:
        """The back end calls this for each new window, once it has reached the URL that it was opened for."""
        self.emit("page", self)
        if self.opener:
            self.opener.emit("popup", self)

    def attend(self, condition: Condition, seconds: float) -> bool:
        """Like `idle`, but it also calls this thread's event handlers, before it trusts the condition."""
        deadline = Deadline(seconds)
        while True:
            with waiting(self.wake), self.lock:
                self.idle(lambda: condition() or listeners.any_due(), deadline.remaining)
                held = bool(condition())
            if not listeners.call_due():
                return held
            with self.lock:
                if (held := bool(condition())) or deadline.expired:
                    return held

    def catch_up(self) -> None:
        """Let handlers hear of the last step. A rejection is reported a task later."""
        test = self.test
        is_heard = any(one.event != TURN for one in test.listeners.all)
        if (is_heard or test.routes.sockets.rules) and test.settings.java_script_enabled:
            with self.lock:
                tasks = [one.isolated.run(_NEXT_TASK) for one in self.frames() if one.isolated]
            self.attend(
                lambda: all(one.done for one in tasks) or self.is_gone or test.modals.blocking, _LONGEST_TASK
            )

    def wait(self, condition: Condition, seconds: float, *, through_dialogs: bool = False) -> bool:
        """Like `attend`, but raises as soon as the page is gone, or a native dialog blocks it."""
        modals, stops, deadline = self.test.modals, not through_dialogs, Deadline(seconds)
        while True:
            self.attend(
                lambda: condition() or self.is_gone or (stops and modals.blocking), deadline.remaining
            )
            with self.lock:
                if condition():
                    return True
            self.check_alive()
            if stops:
                modals.check_none_blocking()
            if deadline.expired:
                return False

    def finish(self, pending: P, seconds: float | None = None) -> P:
        """Wait for a command, and raise if it failed. A script's own error is left for `value()`."""
        seconds = self.test.navigation_timeout if seconds is None else seconds
        if not self.wait(lambda: pending.done, seconds):
            raise UiTimeout(f"The page did not respond to {pending.name} within {show_duration(seconds)}.")
        if pending.error:
            self.check_alive()
            raise pending.error
        return pending

    def receive(self, message: Json, world: World | None) -> None:
        """The back end calls this for each report from our scripts, with its document's own world."""
        match message["kind"]:
            case "stray":
                self.strays += 1
            case "input":
                self.delivered = message["token"]
            case "settled":
                self.settled = message["token"]
            case "left" if world:
                for frame in (one for one in self.frames() if one.own is world):
                    copies.keep(self.test, copies.Copy(frame, frame.documents, message["copy"]))
            case "events":
                self.test.events.add(message["events"])
            case "call" if world:
                self.emit(f"call {message['name']}", (self, world, message))
            case "socket" if world:
                self.test.routes.sockets.receive(message, world.run, self)
            case "ipc" if world and self.test.ipc:
                self.test.ipc.receive(message, self, world)
            case "modal" if world:
                answer = partial(world.run, "(value) => __tiercelHooks.answerBridge(value)")
                self.test.modals.bridge_changed(world, message["modal"], answer, self)
