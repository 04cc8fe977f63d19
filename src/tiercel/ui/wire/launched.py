"""A browser that we launch, in which tests are isolated from each other.

A test gets a new context, or the previous test's tab if wiping it provably leaves nothing.
"""

from abc import abstractmethod
from contextlib import suppress
from typing import Generic, TypeVar

from tiercel.ui.backend.browser import Target
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.reuse import ReuseCheck
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.wire.process import P, SharedProcess

__tracebackhide__ = True

T = TypeVar("T", bound=Page)

LONGEST_WIPE = 2.0
_MOST_USES = 50
"""After this many, the tab gets a new process, which keeps memory flat."""


class LaunchedTarget(Target, Generic[P, T]):
    """One context at a time in a shared process. `begin` sets `_page`, and counts its `_uses`."""

    records = ("console messages", "network requests")

    def __init__(self, shared: SharedProcess[P]) -> None:
        self._shared = shared
        self._process: P | None = None
        self._page: T | None = None
        self._uses = 0

    @abstractmethod
    def _wipe(self, page: T) -> bool:
        """Make the tab as good as new. False if that is not certain."""

    @abstractmethod
    def _discard(self) -> None:
        """Dispose of the context, and clear `_page`."""

    @abstractmethod
    def _hand_over(self, test: CurrentTest) -> None:
        """From now on, everything that happens belongs to this test."""

    def _enlist(self, process: P) -> bool:
        """Join the users. Returns whether to empty the clipboard, which all contexts share. A headed
        browser's is the user's own."""
        is_stale = process.has_been_used and not self._shared.users and self._shared.settings.headless
        process.has_been_used = True
        self._shared.users.add(self)
        return is_stale

    def page(self) -> Page:
        assert self._page
        if self._page.closed and not self._page.is_disconnected:
            raise UiError(f"The window was closed. It was at {self._page.main.url}.")
        self._page.check_alive()
        return self._page

    def end(self, test: CurrentTest) -> None:
        self._shared.users.discard(self)
        if not (page := self._page):
            return
        is_wiped = False
        try:
            with suppress(UiError):
                is_wiped = self._wipe(page)
            for one in [page, *self.pages()]:
                if one.crashed or one.is_disconnected:
                    one.check_alive()
        finally:
            if not is_wiped:
                self._discard()
            self._hand_over(test.placeholder())

    def _can_wipe(self, page: T, reuse: ReuseCheck) -> bool:
        own = page.main.own
        return not (
            not own
            or not self._shared.settings.headless  # a person may have done anything there
            or page.test.is_last
            or self._uses >= _MOST_USES
            or page.is_gone
            or not page.test.settings.java_script_enabled
            or page.input.keys
            or page.input.buttons
            or page.test.modals.blocking
            or reuse.obstacle(own.origin, len(page.test.traffic.unanswered))
        )

    def close(self) -> None:
        if self._page:
            self._discard()
        self._shared.close()
