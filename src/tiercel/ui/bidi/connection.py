"""How WebDriver BiDi words errors, bytes and scripts' results."""

import base64
import json
from collections.abc import Callable
from typing import Any, cast

from tiercel.ui.errors import Interrupted, JsError, NeverRan, ProtocolError, UiError
from tiercel.ui.js.stacks import with_stack
from tiercel.ui.wire import Wire, connection
from tiercel.ui.wire.connection import Then

__tracebackhide__ = True

_GONE = ("no such frame", "no such node", "no such window")
_GONE_MEANWHILE = ("Actor 'MessageHandlerFrame' destroyed", "can't access dead object", "AbortError")


class Reply(connection.Reply):
    """The reply to a command. A script's is JSON text, from `js/firefox/channel.js`."""

    if_stale: type[Interrupted] | None = None
    """The error for a script that found another document than its own."""
    never_ran: Callable[[], bool] | None = None
    """Whether a script whose document has gone provably did not start."""
    afterwards: Callable[["Reply"], object] | None = None

    def end(self, error: UiError | None) -> None:
        if self.if_stale and not error and self.result.get("result", {}).get("type") == "undefined":
            error = self.if_stale("the page navigated")
        elif isinstance(error, Interrupted) and self.never_ran and self.never_ran():
            error = NeverRan("the page navigated")
        super().end(error)
        if self.afterwards:
            self.afterwards(self)

    def value(self) -> Any:
        if "exceptionDetails" in self.result:
            raise JsError(self.result["exceptionDetails"]["text"])
        returned = self.result.get("result", {})
        outcome = json.loads(returned["value"]) if returned.get("type") == "string" else {}
        if "thrown" in outcome:
            raise JsError(with_stack(outcome["thrown"], outcome["stack"]))
        return outcome.get("value")


class Connection(connection.Connection):
    """One connection carries the commands and events of all contexts."""

    reply_type = Reply

    def send(
        self, method: str, params: Wire | None = None, session: str | None = None, then: Then = None
    ) -> Reply:
        return cast(Reply, super().send(method, params, session, then))

    def script(
        self,
        target: Wire,
        function: str,
        arguments: list[Wire],
        if_stale: type[Interrupted] | None = None,
        **options: object,
    ) -> Reply:
        """Call a function in a frame, and await its result."""
        call = {
            "functionDeclaration": function,
            "target": target,
            "arguments": arguments,
            "awaitPromise": True,
        }
        with self.changed:
            reply = self.send("script.callFunction", call | options)
            reply.if_stale = if_stale
        return reply

    def _error(self, method: str, message: Wire) -> UiError:
        code, said = message["error"], message.get("message", "")
        if code in _GONE or any(words in said for words in _GONE_MEANWHILE):
            return Interrupted("the page navigated")
        return ProtocolError(f"{method}: {code}: {said}")


def text(value: str) -> Wire:
    """A string, as a script's argument or as bytes."""
    return {"type": "string", "value": value}


def encoded(data: bytes) -> Wire:
    """Bytes for the protocol."""
    return {"type": "base64", "value": base64.b64encode(data).decode()}


def decoded(value: Wire) -> bytes:
    """Bytes from the protocol."""
    data: str = value["value"]
    return base64.b64decode(data) if value["type"] == "base64" else data.encode(errors="replace")
