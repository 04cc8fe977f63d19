"""A protocol session: the channel to a page, or to one of its out-of-process frames or workers."""

from pathlib import Path

from tiercel.ui.backend.page import Page
from tiercel.ui.cdp.connection import Connection
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply, Then

__tracebackhide__ = True


class Session:
    """`kind` is the type of its target, such as "page", "iframe" or "worker"."""

    def __init__(self, page: Page, connection: Connection, id: str, kind: str) -> None:
        self.page, self.id, self.kind = page, id, kind
        self.is_detached = False
        self.scripts: dict[str, str] = {}
        """The ids of its init scripts, by the keys of their overrides."""
        self._connection = connection

    @property
    def shared_home(self) -> Path | None:
        """That of its connection."""
        return self._connection.shared_home

    def send(self, method: str, params: Wire | None = None, then: Then = None) -> Reply:
        """Send a command without waiting."""
        return self._connection.send(method, params, self.id, then)

    def call(self, method: str, params: Wire | None = None, seconds: float | None = None) -> Wire:
        """Send a command, and wait for its result."""
        return self.page.finish(self.send(method, params), seconds).result
