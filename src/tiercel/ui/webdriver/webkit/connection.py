"""Commands for the automation session and for each page's inspector, over one port."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from tiercel.ui.errors import Interrupted, NeverRan, ProtocolError, UiError
from tiercel.ui.webdriver.documents import NAVIGATED
from tiercel.ui.webdriver.webkit.port import Listed, Port
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Connection, Reply, Then

__tracebackhide__ = True

LISTED = "listed"
"""The event that says that `listed` has changed."""


class WebKitReply(Reply):
    """A reply that can tell somebody of its end, even of an error."""

    _after: Callable[[Reply], object] | None = None

    def after(self, action: Callable[[Reply], object]) -> None:
        """Call it while holding the lock under which the command was sent."""
        self._after = action
        if self.done:
            action(self)

    def end(self, error: UiError | None) -> None:
        super().end(error)
        if self._after:
            self._after(self)


class WebKitConnection(Connection):
    """A command without a session is for the automation session.

    A session is a window's target, a space, and the inner target of the process that has its page.
    """

    reply_type = WebKitReply

    def __init__(self, port: Port, on_event: Callable[[str | None, str, Wire], None]) -> None:
        super().__init__(port, on_event)
        self.port, self.version, self.automation = port, "", ""
        self.listed: dict[str, Listed] = {}
        self._name = f"tiercel-{os.urandom(8).hex()}"

    def start_automation(self, seconds: float) -> bool:
        """Start reading, and ask for a session. False if the program gives none."""
        self.start()
        with self._writing:
            self.port.start_automation(self._name)
        return self.wait(lambda: self.automation or self.closed, seconds) and not self.closed

    def attach(self, target: str) -> None:
        """Start exchanging messages with a target."""
        with self._writing, suppress(OSError):
            self.port.attach(target)

    def send(
        self, method: str, params: Wire | None = None, session: str | None = None, then: Then = None
    ) -> WebKitReply:
        return cast(WebKitReply, super().send(method, params, session, then))

    def _wrap(self, command: Wire, session: str) -> Wire:
        target, _, inner = session.partition(" ")
        params = {"targetId": inner, "message": json.dumps(command)}
        return {"id": -command["id"], "method": "Target.sendMessageToTarget", "params": params, "to": target}

    def write(self, message: Wire) -> None:
        data = f"{message.pop('to', self.automation)} {json.dumps(message, allow_nan=False)}".encode()
        with self._writing, suppress(OSError):  # the reader notices, and fails what is pending
            self.port.send(data)

    def _error(self, method: str, message: Wire) -> UiError:
        said = message["error"].get("message", "")
        if "Missing injected script" in said or said.startswith("Missing target"):
            return NeverRan(NAVIGATED)
        if said.startswith("WindowNotFound"):
            return Interrupted("the window was closed")
        return ProtocolError(f"{method}: {said}")

    def _handle(self, message: Wire) -> None:
        if "version" in message:
            self.version = message["version"]
        elif "targets" in message:
            self._list(f"{message['process']}/", [Listed(*row) for row in message["targets"]])
        else:
            self._unwrap(message["message"], message["target"])

    def _list(self, prefix: str, listed: list[Listed]) -> None:
        others = {target: one for target, one in self.listed.items() if not target.startswith(prefix)}
        self.listed = others | {one.target: one for one in listed}
        for one in listed:
            if one.kind == "Automation" and one.title == self._name and not self.automation:
                self.attach(one.target)
                self.automation = one.target
        if self.automation:
            self._on_event(None, LISTED, {})

    def _unwrap(self, message: Wire, target: str) -> None:
        if message.get("method") == "Target.dispatchMessageFromTarget":
            target += f" {message['params']['targetId']}"
            message = json.loads(message["params"]["message"])
        elif message.get("error", {}).get("message") == "Timeout":
            return  # a newer input has replaced the one that this is about, whatever its id says
        elif message.get("id", 0) < 0:  # about the wrapping, not the command in it
            if "error" not in message:
                return
            message["id"] *= -1
        self._deliver(message, None if target == self.automation else target)
