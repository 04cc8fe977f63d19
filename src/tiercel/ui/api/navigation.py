"""Loads pages, and waits for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

from tiercel.core.text import shorten
from tiercel.core.waiting import Deadline
from tiercel.ui.api.assertions import PageAssertions
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.api.subject import Bound
from tiercel.ui.automation.actions import LONGEST_START, pending_requests
from tiercel.ui.backend.frames import LoadState
from tiercel.ui.backend.page import Condition
from tiercel.ui.backend.recording import hand_over
from tiercel.ui.errors import DialogOpen, Interrupted, UiError, UiTimeout
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.state.network import Response
from tiercel.ui.text.patterns import Text

__tracebackhide__ = True

_STATES = get_args(LoadState)


class EndOfHistory(UiError):
    """There is no page to go back or forward to."""


class Navigation(Bound):
    """One navigation of a window or a frame."""

    started_download = False
    changed_document = False

    def goto(
        self, url: str | Path, *, wait_until: LoadState = "load", timeout: Timeout = None
    ) -> Response | None:
        """Open a URL or a file, and return the response. An HTTP error status does not raise."""
        return self._load(f"go to {shorten(str(url), 200)}", wait_until, timeout, lambda: self._goto(url))

    def reload(self, *, wait_until: LoadState = "load", timeout: Timeout = None) -> Response | None:
        """Reload the page, and return the response."""
        return self._load("reload", wait_until, timeout, self._reload)

    def go_back(self, *, wait_until: LoadState = "load", timeout: Timeout = None) -> Response | None:
        """Go to the previous page in the history, and return its response."""
        return self._load("go back", wait_until, timeout, lambda: self._traverse(-1))

    def go_forward(self, *, wait_until: LoadState = "load", timeout: Timeout = None) -> Response | None:
        """Go to the next page in the history, and return its response."""
        return self._load("go forward", wait_until, timeout, lambda: self._traverse(1))

    def wait_for_load_state(self, state: LoadState = "load", *, timeout: Timeout = None) -> None:
        """Wait until the current document has reached this state."""
        self._load(f"wait for {state}", state, timeout, lambda: lambda: True)

    def wait_for_url(self, url: Text, *, timeout: Timeout = None) -> None:
        """Wait until the URL matches, as in `to_have_url`, and the page has loaded."""
        PageAssertions(self._subject).to_have_url(url, timeout=timeout)
        self.wait_for_load_state()

    def arrive(
        self, where: str, is_wanted: Callable[[str], object], state: LoadState, timeout: Timeout
    ) -> Response | None:
        """Wait until a document with a wanted URL has reached this state."""
        response = self._load(f"reach {where}", state, timeout, lambda: lambda: is_wanted(self._frame.url))
        if self._frame.is_error_page:
            raise UiError(f"Could not reach {where}: {shorten(self._frame.url, 200)} failed to load.")
        return response

    @contextmanager
    def expect_navigation(
        self, where: str, is_wanted: Callable[[str], object], state: LoadState, timeout: Timeout
    ) -> Iterator[Awaited[Response | None]]:
        """Like `arrive`, for a navigation after the block starts. One within a document has no response."""
        self._doing = f"reach {where}"
        self._locate()
        frame, moves, documents = self._frame, self._frame.moves, self._frame.documents

        def wait() -> Response | None:
            response = self.arrive(where, lambda url: frame.moves > moves and is_wanted(url), state, timeout)
            return response if frame.documents > documents else None

        yield (awaited := Awaited(wait))
        _ = awaited.value

    def _load(
        self, doing: str, state: LoadState, timeout: Timeout, start: Callable[[], Condition]
    ) -> Response | None:
        """`start` begins the navigation, and returns a check that it has committed."""

        def has_loaded() -> bool:
            return state in self._frame.reached and not self._frame.leaving

        with self._test.step(doing):
            if state not in _STATES:
                raise ValueError(f'"{state}" is not one of {", ".join(_STATES)}.')
            if state == "networkidle":
                self._window.target.require("network requests")
            self._doing = doing
            limit = self._test.load_timeout or self._test.navigation_timeout
            self._deadline = Deadline(self._test.seconds(timeout, limit))
            self._locate()
            documents = self._frame.documents
            with suppress(DialogOpen):  # the page opened a dialog as it loaded, which the test will answer
                try:
                    committed = start()
                    self._wait(lambda: committed() and has_loaded())
                except Interrupted:
                    if not self._page.is_gone:
                        raise
                    self._locate()  # some webviews drop the connection when they navigate
                    self._wait(has_loaded)
            self.changed_document = self._frame.documents != documents
            return None if self.started_download else self._page.response(self._frame)

    def _locate(self) -> None:
        if self._query.frames:
            self._page, self._frame, _ = self._subject.waiter(self._doing).document()
        else:  # it must be possible to leave a page that is stuck
            self._page = self._window.page()
            self._frame = self._page.main
            self._test.modals.check_none_blocking()

    def _wait(self, condition: Condition) -> None:
        if not self._page.wait(condition, self._deadline.remaining):
            seen = f"\n  it is at {shorten(self._frame.url, 200)}{pending_requests(self._page)}"
            raise UiTimeout(f"Could not {self._doing} within {self._deadline}.{seen}")

    def _goto(self, url: str | Path) -> Condition:
        address = self._test.address(url, self._frame.url)
        hand_over(self._page)
        while True:
            moves, attempt = self._frame.moves, self._page.navigate(self._frame, address, self._wait)
            if not attempt.error:
                self.started_download = attempt.is_download
                return attempt.committed
            if not (attempt.cancelled and self._was_overtaken(moves)):
                raise UiError(f"Could not {self._doing}: {attempt.error}.")

    def _was_overtaken(self, moves: int) -> bool:
        """Whether a redirect by the previous page replaced our navigation."""
        frame = self._frame
        self._page.wait(lambda: frame.moves > moves, min(LONGEST_START, self._deadline.remaining))
        return (frame.moves > moves or frame.requested) and not self._deadline.expired

    def _reload(self) -> Condition:
        frame, documents = self._frame, self._frame.documents
        hand_over(self._page)
        if self._query.frames and frame.own:
            frame.own.run("() => location.reload()")
        else:
            self._page.reload()
        return lambda: frame.documents > documents

    def _traverse(self, distance: int) -> Condition:
        hand_over(self._page)
        if not (committed := self._page.traverse(distance)):
            raise EndOfHistory(f"Could not {self._doing}: the history has no such page.")
        return committed
