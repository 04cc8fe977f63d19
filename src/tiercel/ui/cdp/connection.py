"""How the DevTools Protocol names sessions, errors and scripts' results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tiercel.ui.cdp.console import thrown
from tiercel.ui.errors import Interrupted, JsError, NeverRan, ProtocolError, UiError
from tiercel.ui.wire import Wire, connection
from tiercel.ui.wire.transport import Transport

__tracebackhide__ = True

_NEVER_RAN = ("uniqueContextId not found", "Cannot find context", "Session with given id not found")
_INTERRUPTED = (
    *("navigated or closed", "context was destroyed", "Target closed", "Target crashed"),
    *("Promise was collected", "Not attached to an active page", "Could not find object"),
)  # fmt: skip


class _Reply(connection.Reply):
    def value(self) -> Any:
        if "exceptionDetails" in self.result:
            raise JsError(thrown(self.result["exceptionDetails"]))
        return self.result.get("result", {}).get("value")


class Connection(connection.Connection):
    """One connection carries the sessions of all targets."""

    reply_type = _Reply
    shared_home: Path | None = None
    """The user's home folder, if the browser shares only that with us, as a snap does."""

    def __init__(self, transport: Transport, on_event: Callable[[str | None, str, Wire], None]) -> None:
        super().__init__(transport, on_event)
        self.taps: dict[str, Callable[[Wire], None]] = {}
        """Sessions whose messages belong to another client."""

    def _wrap(self, command: Wire, session: str) -> Wire:
        return {**command, "sessionId": session}

    def _error(self, method: str, message: Wire) -> UiError:
        error = message["error"]
        said = " ".join(filter(None, (error.get("message"), error.get("data"))))
        if any(words in said for words in _NEVER_RAN):
            return NeverRan("the page navigated")
        if any(words in said for words in _INTERRUPTED):
            return Interrupted("the page navigated")
        return ProtocolError(f"{method}: {said}")

    def _handle(self, message: Wire) -> None:
        session = message.get("sessionId")
        if session in self.taps:
            self.taps[session](message)
        else:
            self._deliver(message, session)
