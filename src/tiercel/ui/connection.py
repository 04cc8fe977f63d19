"""Commands, replies and events.

One thread reads. It holds `changed` while it handles messages and then wakes every waiter, so a waiter's
condition always sees a settled state. Event handlers run on that thread: they may send, and never wait.
"""

import json
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from tiercel.ui.errors import CdpError, Interrupted, NeverRan, UiError, UiTimeout
from tiercel.ui.transport import Transport

Wire = dict[str, Any]
"""A protocol object as it travels."""

_encode = json.JSONEncoder(allow_nan=False).encode
"""The browser would never answer a command with NaN in it."""
_NEVER_RAN = ("uniqueContextId not found", "Cannot find context", "Session with given id not found")
_INTERRUPTED = (
    *("navigated or closed", "context was destroyed", "Target closed", "Target crashed"),
    *("Promise was collected", "Not attached to an active page", "Could not find object"),
)  # fmt: skip


def _refusal(method: str, error: Wire) -> UiError:
    said = " ".join(filter(None, (error.get("message"), error.get("data"))))
    if any(words in said for words in _NEVER_RAN):
        return NeverRan("the page navigated")
    if any(words in said for words in _INTERRUPTED):
        return Interrupted("the page navigated")
    return CdpError(f"{method}: {said}")


class Reply:
    __slots__ = ("done", "error", "method", "result", "session", "then")

    def __init__(self, method: str, session: str | None, then: Callable[[Wire], None] | None) -> None:
        self.method = method
        self.session = session
        self.then = then
        self.done = False
        self.result: Wire = {}
        self.error: UiError | None = None

    def get(self) -> Wire:
        __tracebackhide__ = True
        if self.error:
            raise self.error
        return self.result


class Connection:
    def __init__(
        self,
        transport: Transport,
        changed: threading.Condition,
        on_event: Callable[[str | None, str, Wire], None],
    ) -> None:
        self.changed = changed
        self.closed: str | None = None
        """Why, once it is."""
        self.taps: dict[str, Callable[[Wire], None]] = {}
        """Sessions whose messages belong to another client."""
        self._transport = transport
        self._on_event = on_event
        self._ids = count(1)
        self._pending: dict[int, Reply] = {}
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read, name="tiercel-cdp", daemon=True)

    def start(self) -> None:
        self._reader.start()

    def send(
        self,
        method: str,
        params: Mapping[str, Any] | None = None,
        session: str | None = None,
        then: Callable[[Wire], None] | None = None,
    ) -> Reply:
        """`then` gets the result on the reading thread, in order with the events."""
        number, reply = next(self._ids), Reply(method, session, then)
        message = {"id": number, "method": method, "params": params or {}}
        self._pending[number] = reply
        self.write({**message, "sessionId": session} if session else message)
        if self.closed:
            self.abandon(session, self.closed)
        return reply

    def write(self, message: Wire) -> None:
        data = _encode(message).encode()
        with self._writing, suppress(OSError):  # the reader notices, and fails what is pending
            self._transport.send(data)

    def call(self, method: str, params: Mapping[str, Any] | None = None, seconds: float = 30) -> Wire:
        """A command for the browser itself, which no page can hold up."""
        reply = self.send(method, params)
        if not self.wait(lambda: reply.done, seconds):
            raise UiTimeout(f"The browser did not answer {method} within {seconds:g} s.")
        return reply.get()

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        with self.changed:
            return bool(self.changed.wait_for(condition, seconds))

    def abandon(self, session: str | None, reason: str) -> None:
        """Fail the commands of a session that has ended, or all of them once the connection has."""
        with self.changed:
            for number, reply in self._pending.copy().items():
                if self.closed or reply.session == session:
                    del self._pending[number]
                    reply.error, reply.done = Interrupted(reason), True
            self.changed.notify_all()

    def _read(self) -> None:
        reason = "the connection dropped"
        try:
            for batch in self._transport.batches():
                with self.changed:
                    for data in batch:
                        self._handle(json.loads(data.decode("utf-8", "replace")))
                    self.changed.notify_all()
        except Exception:
            reason = f"Tiercel could not follow the browser:\n{traceback.format_exc()}"
        self.closed = reason
        self.abandon(None, reason)

    def _handle(self, message: Wire) -> None:
        session = message.get("sessionId")
        if session in self.taps:
            self.taps[session](message)
        elif "id" not in message:
            self._on_event(session, message.get("method", ""), message.get("params", {}))
        elif reply := self._pending.pop(message["id"], None):
            if "error" in message:
                reply.error = _refusal(reply.method, message["error"])
            else:
                reply.result = message.get("result", {})
                if reply.then:
                    reply.then(reply.result)
            reply.done = True

    def close(self) -> None:
        with self._writing:
            self._transport.close()
