"""Going to a page, and waiting for the navigations that an action sets off."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from tiercel.core.waiting import Deadline
from tiercel.ui.connection import Reply, Wire
from tiercel.ui.errors import DialogOpen, Interrupted, UiError, UiTimeout
from tiercel.ui.frames import LOAD_STATES, Frame
from tiercel.ui.network import Response
from tiercel.ui.page import Page
from tiercel.ui.steps import Query
from tiercel.ui.visit import Timeout
from tiercel.ui.waiter import Waiter
from tiercel.ui.window import Window

__tracebackhide__ = True

LoadState = Literal["commit", "domcontentloaded", "load", "networkidle"]

_LONGEST_START = 1.0
"""A navigation that the page asked for starts within this time, or was called off."""


def follow(page: Page, frame: Frame, documents: int) -> None:
    """Let a navigation that input has set off arrive, so that the next step meets the new document."""
    seconds = page.visit.navigation_timeout
    if frame.requested and not page.wait(lambda: frame.leaving or not frame.requested, _LONGEST_START):
        frame.stay()
    if not page.wait(lambda: not frame.leaving, seconds):
        raise UiTimeout(
            f"The page began to navigate, and got no answer within {seconds:g} s.{_pending(page)}"
        )
    if frame.documents != documents:  # one that never stops loading is still fit to be tested
        page.wait(lambda: "DOMContentLoaded" in frame.reached, page.visit.timeout)


def _pending(page: Page) -> str:
    return "".join(f"\n  waiting for {request!r}" for request in page.visit.traffic.unanswered[:10])


def _event(state: LoadState) -> str:
    if state not in LOAD_STATES:
        raise ValueError(f'"{state}" is not one of {", ".join(LOAD_STATES)}.')
    return LOAD_STATES[state]


class Navigation:
    def __init__(self, window: Window, query: Query, doing: str, state: LoadState, timeout: Timeout) -> None:
        self._window = window
        self._doing = doing
        self._event = _event(state)
        self._deadline = Deadline(window.visit.seconds(timeout, window.visit.navigation_timeout))
        self._query = query
        self._locate()

    def _locate(self) -> None:
        if self._query.frames:
            self.page, self.frame, _ = Waiter(self._window, self._query, self._doing, None).document()
        else:  # a page that is stuck can still be left
            self.page = self._window.page()
            self.frame = self.page.frames.main
            self.page.check_no_dialog()

    def _wait(self, condition: Callable[[], object]) -> None:
        if not self.page.wait(condition, self._deadline.remaining):
            raise UiTimeout(f"Could not {self._doing} within {self._deadline}.{_pending(self.page)}")

    def arrive(self, begin: Callable[[], Callable[[], object]] = lambda: lambda: True) -> Response | None:
        """`begin` starts the navigation, and gives the test of whether it has happened."""
        with suppress(DialogOpen):  # the page asks something as it loads, and the test is to answer
            try:
                happened = begin()
                self._wait(lambda: happened() and self._has_loaded())
            except Interrupted:
                if not self.page.is_gone:
                    raise
                self._locate()  # some webviews drop the connection when they navigate
                self._wait(self._has_loaded)
        return self._window.visit.traffic.document(self.frame.loaders[-1]) if self.frame.loaders else None

    def _has_loaded(self) -> bool:
        return self._event in self.frame.reached and not self.frame.leaving

    def goto(self, url: str | Path) -> Response | None:
        address = self._window.visit.address(url, self.frame.url)

        def begin() -> Callable[[], object]:
            frame = self.frame
            while True:
                moves, session = frame.moves, frame.own.session if frame.own else None
                result = self._finish(
                    self.page.send("Page.navigate", {"url": address, "frameId": frame.id}, session)
                )
                loader, problem = result.get("loaderId"), result.get("errorText")
                if (
                    problem != "net::ERR_ABORTED"
                    or result.get("isDownload")
                    or not self._was_overtaken(moves)
                ):
                    break
            if result.get("isDownload"):
                return lambda: True
            if problem and problem != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
                raise UiError(f"Could not {self._doing}: {problem}.")
            return lambda: loader in frame.loaders if loader else frame.moves > moves

        return self.arrive(begin)

    def _finish(self, reply: Reply) -> Wire:
        self._wait(lambda: reply.done)
        return self.page.finish(reply)

    def _was_overtaken(self, moves: int) -> bool:
        """Whether the last page's own redirect took the place of our navigation."""
        frame = self.frame
        self.page.wait(lambda: frame.moves > moves, min(_LONGEST_START, self._deadline.remaining))
        return (frame.moves > moves or frame.requested) and not self._deadline.expired

    def reload(self) -> Response | None:
        def begin() -> Callable[[], object]:
            frame, documents = self.frame, self.frame.documents
            if self._query.frames and frame.own:
                self.page.run(frame.own, "() => location.reload()")
            else:
                self.page.send("Page.reload")
            return lambda: frame.documents > documents

        return self.arrive(begin)

    def go(self, distance: int) -> Response | None:
        history = self.page.call("Page.getNavigationHistory")
        index = history["currentIndex"] + distance
        if not 0 <= index < len(history["entries"]):
            raise UiError(f"Could not {self._doing}: the history has no such page.")

        def begin() -> Callable[[], object]:
            frames = self.page.frames
            moves = {frame.id: frame.moves for frame in frames.all()}
            self.page.call("Page.navigateToHistoryEntry", {"entryId": history["entries"][index]["id"]})
            return lambda: any(frame.moves > moves.get(frame.id, 0) for frame in frames.all())

        return self.arrive(begin)
