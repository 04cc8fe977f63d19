"""A browser that we launch, in which tests are isolated from each other.

A test gets a new context, or the previous test's tab if wiping it provably leaves nothing.
"""

from abc import abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from tiercel.config.engines import VARIABLES
from tiercel.process import environment
from tiercel.project.evidence import Evidence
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
_NOT_THE_BROWSERS = ("TIERCEL_", "PYTEST_", "PYTHONPATH")


def _environment() -> dict[str, str]:
    given = environment.inherited().items()
    return {
        name: value for name, value in given if name in VARIABLES or not name.startswith(_NOT_THE_BROWSERS)
    }


class LaunchedTarget(Target, Generic[P, T]):
    """One context at a time in a shared process. `begin` sets `_page`, and counts its `_uses`."""

    def __init__(self, shared: SharedProcess[P]) -> None:
        self._shared = shared
        self._process: P | None = None
        self._page: T | None = None
        self._uses = 0
        self._opened_in: dict[str, str] | None = None

    def open_ahead(self, root: Path) -> str:
        """Open the browser and a blank tab before any test asks for them. Returns the program."""
        self._opened_in = _environment()
        self.begin(CurrentTest(self._shared.settings, str, Evidence.at(root)))
        self._shared.users.clear()
        self._shared.running().has_been_used = False
        return self._shared.running().program

    def before_first(self, test: CurrentTest) -> None:
        if self._opened_in is None or not self._process:
            return
        if self._opened_in != _environment():  # conftest.py may have set TZ, or a proxy
            self.close()
            return
        self._process.tell_the_cache()
        if test.trusts and self._page:
            self._discard()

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
            for one in list[Page]([page, *self.pages()]):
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
