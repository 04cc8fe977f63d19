"""A stable reference to a window, whose page may be replaced when an app restarts."""

from collections.abc import Callable
from typing import TypeVar

from tiercel.core.errors import UsageError
from tiercel.core.waiting import Deadline
from tiercel.ui.backend.browser import Browser, Target
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.recording import note_window
from tiercel.ui.errors import Interrupted, UiError
from tiercel.ui.state.current_test import CurrentTest

__tracebackhide__ = True

T = TypeVar("T")


class Window:
    """`find` returns the window's page, or raises if it no longer has one."""

    def __init__(self, target: Target, test: CurrentTest, find: Callable[[], Page]) -> None:
        self.target, self.test, self._find = target, test, find
        self.clearers: list[Callable[[Deadline], None]] = []
        """The test's functions that remove obstacles, such as a cookie banner."""
        self._is_clearing = False

    def clear_obstacles(self, deadline: Deadline) -> None:
        """Called before each attempt of an action or an assertion, but not of those that a clearer makes."""
        if self.clearers and not self._is_clearing:
            self._is_clearing = True
            try:
                for clear in self.clearers[:]:
                    clear(deadline)
            finally:
                self._is_clearing = False

    def beside(self, page: Page) -> "Window":
        """A reference to another window of the same browser."""

        def find() -> Page:
            nonlocal page
            if page.is_disconnected:
                self.target.page()  # which reconnects
                if any(window.handle == page.handle for window in self.target.browser.windows()):
                    page = self.target.browser.open(page.handle)
            if page.closed or page.is_disconnected:
                raise UiError(f"The window was closed. It was at {page.main.url}.")
            page.check_alive()
            return page

        return Window(self.target, self.test, find)

    def retire(self, reason: str) -> None:
        """From now on, every use of this reference fails."""

        def refuse() -> Page:
            raise UiError(reason)

        self._find = refuse

    def check_test_is_running(self) -> None:
        """Raise if the window's test has ended."""
        if self.test.over and not all(one._test.over for one in self.test.contexts):
            raise UsageError("This context has been closed. Open another with new_context().")
        if self.test.over:
            raise UsageError("This ui belongs to a test that has ended. Use the running test's ui fixture.")

    def page(self) -> Page:
        """The current page. It also calls the handlers that are due, and raises any handler's error."""
        self.check_test_is_running()
        self.test.listeners.run_due()
        if self.test.routes.errors:
            raise self.test.routes.errors.pop(0)
        note_window(self.test, page := self._find())
        return page

    def browser(self) -> Browser:
        """The browser that the window is in. It raises as `page` does."""
        self.page()
        return self.target.browser

    def wait(self, look: Callable[[], T | None], seconds: float, through_dialogs: bool = False) -> T | None:
        """The first result of `look` that is not None, or None if time runs out."""
        deadline = Deadline(seconds)
        found: T | None = None

        def has_found() -> bool:
            nonlocal found
            found = look() if found is None else found
            return found is not None or bool(self.test.listeners.error)

        while True:
            try:
                self.page().wait(has_found, deadline.remaining, through_dialogs=through_dialogs)
            except Interrupted:
                continue
            if found is None:
                self.test.listeners.run_due()
            return found
