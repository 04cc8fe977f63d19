"""Functions that a test wants called when something happens in the browser."""

from collections import deque
from collections.abc import Callable
from typing import Any

from msgspec import Struct

__tracebackhide__ = True

Handler = Callable[[Any], object]


class Listener(Struct, frozen=True):
    """`page` is the back end's page that it listens to, or None for all of the context's."""

    event: str
    handler: Handler
    page: object = None


class Listeners:
    """The back end emits from any thread. Handlers run later, on the test's thread, so they may use `ui`."""

    def __init__(self) -> None:
        self.all: list[Listener] = []
        self.due: deque[tuple[Listener, object]] = deque()

    def emit(self, event: str, value: object, page: object = None) -> None:
        """Queue the event for those who listen now."""
        self.due += [(one, value) for one in self.all if one.event == event and one.page in (None, page)]

    def run_due(self) -> None:
        """Call the handlers of the queued events, in order."""
        while self.due:
            listener, value = self.due.popleft()
            listener.handler(value)
