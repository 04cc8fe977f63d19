"""Runs handlers one at a time, and only during the test's calls, as Playwright's greenlets do.

Each keeps a thread of its own. On the test's thread, one that waits would hold up the test until it returned.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tiercel.core.waiting import Deadline
from tiercel.ui.errors import Interrupted
from tiercel.ui.state.listeners import Listeners, call_due

__tracebackhide__ = True

TURN = "turn"
_POLL = 0.002


class Turn:
    """The test's thread gives it, and stands still until it is over."""

    def __init__(self, turns: "Turns") -> None:
        self.turns, self.given, self.over = turns, threading.Event(), threading.Event()

    def give(self) -> None:
        """Let the handler run until it returns or waits."""
        self.given.set()
        self.over.wait()

    def __enter__(self) -> None:
        turns = self.turns
        turns.home.wake()
        self.given.wait()
        turns.asked.discard(self)
        if turns.has_ended:
            self.over.set()
            raise Interrupted("the context was closed")
        _thread.turn = self

    def __exit__(self, *_: object) -> None:
        if turn := _thread.turn:  # a later one, if the handler has waited
            _thread.turn = None
            turn.over.set()


class _Home:
    wake: Callable[[], None] = staticmethod(lambda: None)
    """Makes the thread look at its queue, in whichever browser it is waiting."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.turn: Turn | None = None
        self.home = _Home()


_thread = _Thread()


class Turns:
    """Those that the calling thread gives to one context's handlers."""

    def __init__(self, listeners: Listeners) -> None:
        self._listeners, self.home, self.has_ended = listeners, _thread.home, False
        self.asked: set[Turn] = set()
        listeners.add(TURN, Turn.give, self)

    def ask(self) -> Turn:
        """Join the queue, without blocking. A `with` block waits for the turn."""
        self.asked.add(turn := Turn(self))
        if self.has_ended:
            turn.given.set()
        self._listeners.emit(TURN, turn, self)
        return turn

    def end(self) -> None:
        """Interrupt the handlers that are waiting for a turn."""
        self.has_ended = True
        for turn in self.asked.copy():
            turn.given.set()


@contextmanager
def waiting(wake: Callable[[], None] | None = None) -> Iterator[None]:
    """Around a wait, outside any lock. If this thread has a turn, others may run meanwhile."""
    if wake:
        _thread.home.wake = wake
    if turn := _thread.turn:
        turn.__exit__()
    try:
        yield
    finally:
        if turn:
            turn.turns.ask().__enter__()


def wait_for_handlers(are_done: Callable[[], object], seconds: float) -> None:
    """Give turns until they are done, or time runs out."""
    deadline = Deadline(seconds)
    while not (are_done() or deadline.expired):
        if not call_due():
            with waiting():
                time.sleep(_POLL)
