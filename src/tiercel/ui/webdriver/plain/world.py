"""A document that we reach with "Execute Script". Each exchange carries our calls, and brings its reports."""

from collections.abc import Sequence
from typing import Protocol

from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import NeverRan
from tiercel.ui.js import Json
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver.documents import ChannelFrame, ChannelWorld, Task

__tracebackhide__ = True


class PolledFrame(ChannelFrame):
    """`iframes` are the server's references to the elements that lead to it."""

    own: "PolledWorld | None"
    iframes: Sequence[Json] = ()


class Poller(Protocol):
    """What a world needs from its page."""

    def poll_soon(self, frame: PolledFrame) -> Task:
        """Queue an exchange with the frame."""

    def adopt(self, parent: PolledFrame, key: int) -> Frame | None:
        """Start following the frame in this element of the parent's."""

    def send_files(self, frame: PolledFrame, key: int, paths: Sequence[str]) -> Pending:
        """Select files in this element of the frame's."""


class PolledWorld(ChannelWorld):
    """Without the inspector, closed shadow roots that are older than our scripts stay hidden."""

    frame: PolledFrame

    def __init__(self, page: Page, poller: Poller, frame: PolledFrame, id: str, origin: str) -> None:
        super().__init__(page, frame, id, origin)
        self._poller = poller
        self.seen = 0
        """The number of the last report."""
        self.unconfirmed: dict[Task, str] = {}
        """The calls that the document may not have had. It ignores one that it gets twice."""
        self.doubtful: set[Task] = set()
        """Those among them that an exchange with no answer has carried."""

    @property
    def is_detached(self) -> bool:
        return self._is_retired  # what it reported after our last exchange is lost

    def _evaluate(self, expression: str, call: Task, *, gesture: bool) -> None:
        self.unconfirmed[call] = expression
        self._poller.poll_soon(self.frame)

    def _interrupt(self, call: Task, reason: str) -> None:
        if call in self.unconfirmed and call not in self.doubtful:
            call.end(NeverRan(reason))
        super()._interrupt(call, reason)

    def _frame_in(self, key: int) -> Frame | None:
        return self._poller.adopt(self.frame, key)

    def set_files(self, key: int, paths: Sequence[str]) -> Pending:
        return self._poller.send_files(self.frame, key, paths)

    def reveal_closed_roots(self, seconds: float) -> None:
        self.searched = True
