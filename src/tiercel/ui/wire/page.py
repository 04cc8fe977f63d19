"""A page whose events arrive over a `Connection`."""

from collections.abc import Callable

from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Condition, Page
from tiercel.ui.errors import Crashed, Interrupted
from tiercel.ui.state.downloads import Download
from tiercel.ui.wire.connection import Connection

__tracebackhide__ = True


class ConnectedPage(Page):
    """`check_process` raises if the connection ended because a process died."""

    def __init__(self, connection: Connection, check_process: Callable[[], None]) -> None:
        self._connection, self._check_process, self.lock = connection, check_process, connection.changed
        self._awaits_url = False

    @property
    def is_disconnected(self) -> bool:
        return self._connection.closed is not None

    def idle(self, condition: Condition, seconds: float) -> bool:
        return self._connection.wait(condition, seconds)

    def wake(self) -> None:
        with self._connection.changed:
            self._connection.changed.notify_all()

    def check_alive(self) -> None:
        if self.crashed:
            raise Crashed(f"The page crashed, at {self.main.url}.")
        if self._connection.closed:
            self._check_process()
            raise Interrupted(self._connection.closed)
        if self.closed:
            raise Interrupted("the window was closed")

    def opened(self, opener: Page | None, *, awaits_url: bool) -> None:
        """Announce a new window now, or when its first navigation ends."""
        self.opener, self._awaits_url = opener, awaits_url
        if not awaits_url:
            self.announce()

    def _arrive(self) -> None:
        if self._awaits_url:
            self._awaits_url = False
            self.announce()

    def claim(self, download: Download, frame: str) -> None:
        """Report the download if one of our frames started it. A blank popup leaves it to its opener."""
        if self.frame(frame):
            download._page = self.opener if self.opener and self.main.is_blank else self
            download._page.emit("download", download)

    def frame(self, id: str) -> Frame | None:
        """The frame that the protocol calls this, if it is one of ours."""
        return next((one for one in self.frames() if one.id == id), None)
