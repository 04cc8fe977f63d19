"""Commands, replies and events.

One thread reads. It holds `changed` while it handles messages and then wakes every waiter, so a waiter's
condition always sees a consistent state. Event handlers run on that thread: they may send, but not wait.
"""

import json
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, ClassVar

from tiercel.core.waiting import wait_for
from tiercel.ui.errors import Interrupted, UiError, UiTimeout
from tiercel.ui.state.pending import Pending
from tiercel.ui.wire import Wire
from tiercel.ui.wire.transport import Transport

__tracebackhide__ = True

Then = Callable[[Wire], object] | None
_encode = json.JSONEncoder(allow_nan=False).encode
"""The browser would never answer a command with NaN in it."""


class Reply(Pending):
    """The reply to one command. `session` names the page or document that it was sent to, if any."""

    def __init__(self, method: str, session: str | None, then: Then) -> None:
        self.name, self.session, self.then = method, session, then
        self.result: Wire = {}

    def value(self) -> Any:
        return self.result

    def end(self, error: UiError | None) -> None:
        """The connection calls this once, while it holds `changed`."""
        self.error, self.done = error, True


class Connection(ABC):
    """Sends commands over a transport, and passes events to `on_event` with their session's id. Each
    protocol has a subclass, which overrides `_wrap` and `_handle` if its messages name sessions."""

    reply_type: ClassVar[type[Reply]] = Reply

    def __init__(self, transport: Transport, on_event: Callable[[str | None, str, Wire], None]) -> None:
        self.changed = threading.Condition()
        self.closed: str | None = None
        """The reason, once it has closed."""
        self._transport, self._on_event = transport, on_event
        self._ids = count(1)
        self._pending: dict[int, Reply] = {}
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read, name="tiercel-wire", daemon=True)

    def start(self) -> None:
        """Start the reading thread."""
        self._reader.start()

    def send(
        self, method: str, params: Wire | None = None, session: str | None = None, then: Then = None
    ) -> Reply:
        """Send a command without waiting. `then` gets its result on the reading thread, in order with the
        events."""
        number, reply = next(self._ids), self.reply_type(method, session, then)
        message = {"id": number, "method": method, "params": params or {}}
        self._pending[number] = reply
        self.write(self._wrap(message, session) if session else message)
        if self.closed:
            self.abandon(session, self.closed)
        return reply

    def _wrap(self, command: Wire, session: str) -> Wire:
        """The message that takes a command to a session."""
        return command

    @abstractmethod
    def _error(self, method: str, message: Wire) -> UiError:
        """What a reply that has an "error" means."""

    def write(self, message: Wire) -> None:
        """Send a raw message."""
        data = _encode(message).encode()
        with self._writing, suppress(OSError):  # the reader notices, and fails what is pending
            self._transport.send(data)

    def call(self, method: str, params: Wire | None = None, seconds: float = 30) -> Wire:
        """Send a command to the browser itself, which no page can block, and wait for its result."""
        reply = self.send(method, params)
        if not self.wait(lambda: reply.done, seconds):
            raise UiTimeout(f"The browser did not respond to {method} within {seconds:g} s.")
        if reply.error:
            raise reply.error
        return reply.result

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait until the condition holds. False if time runs out."""
        with self.changed:
            return wait_for(self.changed, condition, seconds)

    def abandon(self, session: str | None, reason: str) -> None:
        """Fail the commands of a session that has ended, or all of them once the connection has."""
        with self.changed:
            for number, reply in self._pending.copy().items():
                if self.closed or reply.session == session:
                    del self._pending[number]
                    reply.end(Interrupted(reason))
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
            reason = f"Tiercel could not handle a message from the browser:\n{traceback.format_exc()}"
        self.closed = reason
        self.abandon(None, reason)

    def _handle(self, message: Wire) -> None:
        self._deliver(message, None)

    def _deliver(self, message: Wire, session: str | None) -> None:
        if "id" not in message:
            self._on_event(session, message.get("method", ""), message.get("params", {}))
        elif reply := self._pending.pop(message["id"], None):
            if "error" in message:
                reply.end(self._error(reply.name, message))
            else:
                reply.result = message.get("result", {})
                if reply.then:
                    reply.then(reply.result)
                reply.end(None)

    def close(self) -> None:
        """Close the transport. The reading thread then fails whatever is pending."""
        with self._writing:
            self._transport.close()
