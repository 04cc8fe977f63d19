"""Listens to what happens in the browser."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from typing import Any

from msgspec import Struct

from tiercel.core.errors import UsageError
from tiercel.core.waiting import show_duration
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.api.subject import Subject
from tiercel.ui.api.uploads import FileChooser
from tiercel.ui.api.windows import Windows
from tiercel.ui.backend.browser import FileInput
from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import UiError, UiTimeout
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.state.downloads import Download
from tiercel.ui.state.listeners import Handler, Listener

__tracebackhide__ = True

_OF_THE_CONSOLE = ("console", "pageerror")
_OF_THE_NETWORK = ("request", "response", "requestfinished", "requestfailed", "websocket")
EVENTS = (
    *("close", "crash", "dialog", "domcontentloaded", "download", "filechooser", "load", "page", "popup"),
    *("frameattached", "framedetached", "framenavigated", *_OF_THE_CONSOLE, *_OF_THE_NETWORK),
)
CONTEXT_CLOSE = "contextclose"
"""For a caller that closes a context and emits this itself."""


class FrameInfo(Struct, frozen=True):
    """The frame that an event is about."""

    url: str
    is_main: bool


class _Relay:
    """Prepares each value for the test's function."""

    def __init__(self, function: Handler, prepare: Callable[[Any], object]) -> None:
        self.function, self._prepare = function, prepare

    def __call__(self, value: object) -> object:
        return self.function(self._prepare(value))


class Events:
    """The events of one `page`, or else of every window. `present` converts their values for the caller."""

    def __init__(self, subject: Subject, page: Page | None, present: Callable[[Any], object]) -> None:
        self._subject, self._page, self._present = subject, page, present
        self._window, self._test = subject.window, subject.window.test

    def on(self, event: str, handler: Handler, *, once: bool = False) -> Listener:
        """Call the handler for each later event."""
        if event not in (*EVENTS, CONTEXT_CLOSE):
            nearest = "".join(f' Did you mean "{one}"?' for one in get_close_matches(event, EVENTS, 1))
            raise UsageError(f'There is no event "{event}".{nearest} The events are: {", ".join(EVENTS)}.')
        if not callable(handler) or inspect.iscoroutinefunction(handler):
            raise TypeError(f"A handler is an ordinary function that takes the event, not {handler!r}.")
        self._window.check_test_is_running()
        if event in _OF_THE_CONSOLE or event in _OF_THE_NETWORK:
            self._window.target.require(
                "console messages" if event in _OF_THE_CONSOLE else "network requests"
            )
        elif event.startswith("frame") or event in ("domcontentloaded", "load", "crash"):
            self._window.target.require("page events")
        elif event == "download":
            self._window.browser().accept_downloads()
        elif event == "filechooser":
            self._window.browser().intercept_file_choosers()
        relay = _Relay(handler, lambda value: self._present(self._ready(event, value)))
        return self._test.listeners.add(event, relay, self._page, once=once)

    def _ready(self, event: str, value: Any) -> object:
        if event in ("page", "popup"):
            Windows(self._subject).await_opening(value)
        return FileChooser(value) if isinstance(value, FileInput) else value

    def off(self, event: str, handler: Handler) -> None:
        """Stop calling the handler."""
        for one in self._test.listeners.all:
            is_here = one.event == event and one.page is self._page
            if is_here and isinstance(one.handler, _Relay) and one.handler.function == handler:
                self._test.listeners.remove(one)

    @contextmanager
    def expect(self, event: str, where: Handler | None, timeout: Timeout) -> Iterator[Awaited[Any]]:
        """Wait for the first event after the `with` block starts that `where` accepts."""
        test, seconds = self._test, self._test.seconds(timeout)
        page = self._page or self._window.target.page()
        found: list[object] = []
        endings: list[object] = []

        def consider(value: object) -> None:
            if not found and (where is None or where(value)):
                found.append(value)

        def is_over() -> object:
            return found or endings or page.is_disconnected or test.listeners.error

        def wait() -> object:
            with test.step(f'wait for the "{event}" event'):
                page.attend(is_over, seconds)
                test.listeners.run_due()
                if found:
                    return found[0]
                if is_over():
                    page.check_alive()
                    raise UiError(f'The window was closed before any "{event}" event.')
                test.modals.check_none_blocking()
                raise UiTimeout(
                    f'No {"matching " * bool(where)}"{event}" event within {show_duration(seconds)}.'
                )

        with ExitStack() as stack:
            stack.callback(test.listeners.remove, self.on(event, consider))
            for ending in ("close", "crash") if self._page else ():
                stack.callback(test.listeners.remove, test.listeners.add(ending, endings.append, page))
            yield (awaited := Awaited(wait))
            _ = awaited.value


def events_of(subject: Subject, as_ui: Callable[[Subject], object]) -> Events:
    """The main window hears every window, even after the app restarts. Any other hears only itself."""
    window, windows = subject.window, Windows(subject)

    def present(value: object) -> object:
        if isinstance(value, Download):
            windows.await_end(value)
        elif isinstance(value, Frame):
            return FrameInfo(value.url, any(value is page.main for page in window.target.pages()))
        return as_ui(windows.of(value)) if isinstance(value, Page) else value

    page = window.page()
    return Events(subject, None if page is window.target.page() else page, present)
