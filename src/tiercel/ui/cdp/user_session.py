"""A protocol session that a test opens for itself."""

from collections.abc import Callable

from tiercel.ui.backend.browser import DevToolsSession
from tiercel.ui.backend.page import Page
from tiercel.ui.cdp.connection import Connection
from tiercel.ui.errors import Interrupted, UiError
from tiercel.ui.wire import Wire

__tracebackhide__ = True


class UserSession(DevToolsSession):
    """A second session with a page."""

    def __init__(self, page: Page, connection: Connection, on_event: Callable[[str, Wire], object]) -> None:
        self._page, self._connection, self.on_event = page, connection, on_event
        self.id = ""

    def attach(self) -> None:
        """Start it."""
        self._connection.call("Target.attachToTarget", {"targetId": self._page.handle, "flatten": True})

    def claim(self, target: str, id: str) -> bool:
        """Take this new session, if it is the one that `attach` is waiting for."""
        if not self.id and target == self._page.handle:
            self.id = id
        return self.id == id

    def call(self, method: str, params: Wire) -> Wire:
        try:
            return self._page.finish(self._connection.send(method, params, self.id)).result
        except Interrupted:
            raise UiError(
                f"{method} got no answer. The page has navigated, or the session has ended."
            ) from None

    def detach(self) -> None:
        self._connection.call("Target.detachFromTarget", {"sessionId": self.id})
