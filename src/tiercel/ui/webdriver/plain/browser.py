"""The windows of one W3C session."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.browser import Browser
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import WindowInfo
from tiercel.ui.errors import Interrupted, UiTimeout
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.webdriver.plain.client import Client, Refused
from tiercel.ui.webdriver.plain.page import PlainPage

__tracebackhide__ = True


class PlainBrowser(Browser):
    """`check_process` raises if the session ended because a process died."""

    def __init__(self, client: Client, test: CurrentTest, check_process: Callable[[], None]) -> None:
        self.client, self.check_process = client, check_process
        self.pages: dict[str, PlainPage] = {}
        self.opening: Page | None = None
        """The page that last asked for a popup."""
        self.hand_over(test)

    def hand_over(self, test: CurrentTest) -> None:
        """From now on, everything that happens belongs to this test."""
        self.test, self._popups = test, list[Page]()

    def _do(self, name: str, job: Callable[[], object]) -> Any:
        task = self.client.submit(name, job)
        with self.client.changed:
            if not self.client.changed.wait_for(lambda: task.done, self.test.navigation_timeout):
                raise UiTimeout(f"The WebDriver server did not finish {name}.")
        if task.error:
            raise task.error
        return task.value()

    def follow_windows(self) -> list[str]:
        """A job that notes the windows that have opened or closed."""
        handles: list[str] = self.client.request("GET", "/window/handles")
        with self.client.changed:
            for handle in [one for one in self.pages if one not in handles]:
                (page := self.pages.pop(handle)).closed = True
                page.end_all("the window was closed")
                page.emit("close", page)
            for handle in [one for one in handles if one not in self.pages]:
                page = self.pages[handle] = PlainPage(self, handle)
                page.opener, self.opening = self.opening, None
                self._popups += [page] if page.opener else []
                page.announce()
            self.client.changed.notify_all()
        return handles

    def windows(self) -> list[WindowInfo]:
        def describe() -> list[WindowInfo]:
            found = []
            for page in [self.pages[handle] for handle in self.follow_windows()]:
                title, url = "", page.main.url
                with suppress(Refused):
                    title, url = (page.in_frame(page.main, "GET", path) for path in ("/title", "/url"))
                found += [] if page.closed else [WindowInfo(page.handle, title, url or "about:blank")]
            return found

        return list(self._do("listing the windows", describe))

    def open(self, handle: str) -> PlainPage:
        if not (page := self.pages.get(handle)):
            raise Interrupted("the window was closed")
        if not page.wait(lambda: page.main.own or self.test.modals.blocking, self.test.navigation_timeout):
            raise UiTimeout("The window is not responding. It may be busy, or may not allow scripts.")
        return page

    def new_tab(self) -> Page:
        known = set(self.pages)
        try:
            handle = self._do(
                "opening a tab", lambda: self.client.request("POST", "/window/new", {"type": "tab"})
            )["handle"]
        except Refused:
            handle = None
        if not handle or handle in known:  # an app may give its one window again
            raise unsupported("opening a tab in an app")
        self._do("listing the windows", self.follow_windows)
        self._popups.append(page := self.open(handle))
        return page

    def popups(self) -> Sequence[Page]:
        return self._popups

    def set_viewport(self, width: int, height: int) -> None:
        for page in list(self.pages.values()):
            page.resize(width, height)

    def version(self) -> str:
        return str(self.client.capabilities.get("browserVersion", ""))
