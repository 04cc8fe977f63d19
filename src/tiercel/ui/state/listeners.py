"""Functions that a test wants called when something happens in the browser.

The back end emits from any thread. A handler runs later, on the thread that added it, so it may use `ui`.
That thread has one queue for all of its contexts: while it waits for one user, it serves the others too.
"""

import inspect
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from tiercel.ui.state.history import History

__tracebackhide__ = True

Handler = Callable[[Any], object]


class Listener(Struct, eq=False):
    """`page` is the back end's page that it listens to, or None for all of the context's."""

    event: str
    handler: Handler
    page: object
    once: bool
    owner: "Listeners"
    queue: "deque[tuple[Listener, object]]"
    thread: threading.Thread
    is_running: bool = False


class _Thread(threading.local):
    def __init__(self) -> None:
        self.due: deque[tuple[Listener, object]] = deque()
        self.put_off: list[tuple[Listener, object]] = []
        """Events for handlers that are running. No handler is reentered, so each sees events in order."""
        self.depth = 0


_thread = _Thread()


def complete(result: object) -> None:
    """Take what a handler returned. An `async` one has not run yet, and would check nothing."""
    if inspect.iscoroutine(result):
        import asyncio

        asyncio.run(result)


def any_due() -> bool:
    """Whether events are waiting for this thread."""
    return bool(_thread.due)


def call_due() -> bool:
    """Call the handlers of this thread's events, and keep their errors. False if there were no events."""
    if not (due := _thread.due):
        return False
    for _ in range(len(due)):  # not those that come meanwhile, or a chatty page could hold up the test
        if not due:
            break
        listener, value = entry = due.popleft()
        if listener.is_running:
            _thread.put_off.append(entry)
        elif listener in listener.owner.all:
            _call(listener, value)
    return True


def _call(listener: Listener, value: object) -> None:
    if listener.once:
        listener.owner.remove(listener)
    listener.is_running = True
    _thread.depth += 1
    try:
        complete(listener.handler(value))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # pytest.fail() raises no Exception
        error.add_note(f'Raised by a handler of the "{listener.event}" event')
        listener.owner.error = listener.owner.error or error
    finally:
        listener.is_running = False
        _thread.depth -= 1
        _thread.due.extendleft(reversed(_thread.put_off))
        _thread.put_off.clear()


class Listeners:
    """The listeners of one context."""

    def __init__(self) -> None:
        self.history = History()
        self.all: list[Listener] = []
        self.error: BaseException | None = None
        """The first error of a handler, until a step has raised it."""
        self._muted: object = self
        self._home = _thread.due
        """It takes over from a thread that has ended, such as a route handler's."""

    def add(self, event: str, handler: Handler, page: object = None, *, once: bool = False) -> Listener:
        """Listen, on the calling thread."""
        listener = Listener(event, handler, page, once, self, _thread.due, threading.current_thread())
        self.all = [*self.all, listener]
        return listener

    def remove(self, listener: Listener) -> None:
        """Stop listening, also to the events that are still queued."""
        self.all = [one for one in self.all if one is not listener]

    def emit(self, event: str, value: Any, page: object = None) -> bool:
        """Queue the event for those who listen now. False if nobody does."""
        if event == "framenavigated":
            self.history.add("navigation", "frame" if value.parent else "", value.url)
        found = [one for one in self.all if one.event == event and one.page in (None, page)]
        if not found or page is self._muted:
            return False
        for listener in found:
            (listener.queue if listener.thread.is_alive() else self._home).append((listener, value))
        return True

    @contextmanager
    def muted(self, page: object) -> Iterator[None]:
        """Nobody hears of what this page does during the block."""
        self._muted = page
        try:
            yield
        finally:
            self._muted = self

    def run_due(self) -> None:
        """Call the handlers that are due. Raise a handler's error, but not inside another handler."""
        call_due()
        if self.error and not _thread.depth:
            raise self.error

    def reported(self, error: BaseException) -> None:
        """Record that an error has reached the test."""
        if error is self.error:
            self.error = None

    def finish(self) -> list[BaseException]:
        """Call the last handlers, stop listening, and return the error that no step has raised."""
        call_due()
        self.all, error, self.error = [], self.error, None
        return [error] if error else []
