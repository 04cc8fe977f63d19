"""A lasting handle on a window, whose page may be replaced when an app restarts."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.waiting import Deadline
from tiercel.ui.errors import CdpError, Interrupted, UiError
from tiercel.ui.page import Page
from tiercel.ui.visit import Override, Visit

__tracebackhide__ = True

T = TypeVar("T")


class Target(Protocol):
    """A launched browser, or an app that we are attached to."""

    def begin(self, visit: Visit) -> None: ...

    def page(self) -> Page:
        """The main window. It connects again if it must."""

    def pages(self) -> list[Page]:
        """The windows that we follow now, the main one first."""

    def endpoint(self) -> str: ...

    def end(self, visit: Visit) -> None:
        """Undo what the visit changed. Raises if something crashed."""

    def close(self) -> None: ...


class Window:
    """`find` gives the window's page, or raises if there is none any more."""

    def __init__(self, target: Target, visit: Visit, find: Callable[[], Page]) -> None:
        self.target = target
        self.visit = visit
        self._find = find

    def beside(self, page: Page) -> "Window":
        def find() -> Page:
            nonlocal page
            if page.connection.closed:
                browser = self.target.page().browser
                if any(window["targetId"] == page.id for window in browser.windows()):
                    page = browser.open(page.id)
            if page.closed or page.connection.closed:
                raise UiError(f"The window was closed. It was at {page.frames.main.url}.")
            page.check_alive()
            return page

        return Window(self.target, self.visit, find)

    def page(self) -> Page:
        if self.visit.over:
            raise UsageError(
                "This ui belongs to a test that has ended. Use the ui fixture of the running test."
            )
        if self.visit.routes.errors:
            raise self.visit.routes.errors.pop(0)
        return self._find()

    def wait(
        self, look: Callable[[], T | None], seconds: float, *, through_dialogs: bool = False
    ) -> T | None:
        """The first thing that `look` finds in the visit's records, or None if time runs out."""
        deadline = Deadline(seconds)
        found: T | None = None

        def has_found() -> bool:
            nonlocal found
            found = look() if found is None else found
            return found is not None

        while True:
            try:
                self.page().wait(has_found, deadline.remaining, through_dialogs=through_dialogs)
            except Interrupted:
                continue
            return found

    def override(self, key: str, override: Override) -> None:
        page = self.page()
        page.check_no_dialog()
        with page.connection.changed:
            self.visit.overrides[key] = override
            self.visit.changed_overrides.add(key)
            replies = [
                (one, reply)
                for session, one in page.browser.sessions.items()
                if (reply := one.apply(session, key, override))
                and one.sessions[session] in ("page", "iframe")
            ]
        for one, reply in replies:
            try:
                one.finish(reply)
            except Interrupted:  # its successor gets the override when it is set up
                continue
            except CdpError as error:
                if "wasn't found" in str(error) or "not supported" in str(error).lower():
                    raise Unproven(f"This target cannot do that ({error}).") from None
                raise
