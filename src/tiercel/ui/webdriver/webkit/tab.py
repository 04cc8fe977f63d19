"""The two channels to one window: its inspector, and its place in the automation session."""

from tiercel.ui.backend import unsupported
from tiercel.ui.webdriver.webkit.connection import WebKitConnection, WebKitReply
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Then

_BY_HANDLE = ("perform", "navigate", "go", "reload", "close", "setWindow", "getBrowsing", "take")
"""These commands call the window "handle", and the others "browsingContextHandle"."""


class Tab:
    """`target` names it to the inspector, and `context` to the automation session, once that is known."""

    def __init__(self, connection: WebKitConnection, target: str) -> None:
        self.connection, self.target, self.context = connection, target, ""
        self.inner = ""
        """The inspector's target for the process that has its page now."""
        self.is_known = False
        """Whether we know its context, or that it has none."""

    def send(self, method: str, params: Wire | None = None, then: Then = None) -> WebKitReply:
        """Send a command to its inspector, without waiting."""
        return self.send_to(self.inner, method, params, then)

    def send_to(self, inner: str, method: str, params: Wire | None = None, then: Then = None) -> WebKitReply:
        """Like `send`, for one process. The ids of requests and objects mean something else in the next."""
        return self.connection.send(method, params, f"{self.target} {inner}", then)

    def abandon(self, inner: str, reason: str) -> None:
        """Fail the commands that this process has not answered."""
        self.connection.abandon(f"{self.target} {inner}", reason)

    def control(self, command: str, /, **params: object) -> None:
        """Send a command about its processes, without waiting."""
        self.connection.write({"id": 0, "method": f"Target.{command}", "params": params, "to": self.target})

    def check_automated(self) -> None:
        """An app may allow automation for only some of its windows."""
        if not self.context:
            raise unsupported("driving a window for which the app does not allow automation")

    def automate(self, command: str, /, **params: object) -> WebKitReply:
        """Send a command of the automation protocol about it, without waiting."""
        name = "handle" if command.startswith(_BY_HANDLE) else "browsingContextHandle"
        return self.connection.send(f"Automation.{command}", {name: self.context, **params})

    def tell(self, command: str, /, **params: object) -> None:
        """Like `automate`, for a command that may never be answered."""
        self.connection.write(
            {"id": 0, "method": f"Automation.{command}", "params": {"handle": self.context, **params}}
        )
