"""A WebKitGTK app, at the address in its `WEBKIT_INSPECTOR_SERVER`."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from tiercel.ui.backend.attached import LONGEST_TRY, AttachedTarget, NotThere
from tiercel.ui.backend.browser import Record
from tiercel.ui.backend.page import Page
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.webdriver.webkit.browser import WebKitBrowser
from tiercel.ui.webdriver.webkit.changes import Changes, check_settings
from tiercel.ui.webdriver.webkit.port import Port

__tracebackhide__ = True


class Attached(AttachedTarget):
    """The app must allow automation, and only one client can have it at a time."""

    advice = "Start it with WEBKIT_INSPECTOR_SERVER=127.0.0.1:PORT and automation allowed, or as [ui.app]."
    browser: WebKitBrowser

    def begin(self, test: CurrentTest) -> None:
        check_settings(test.settings, launched=False)
        super().begin(test)
        self.browser.fit(self.browser.open(self.page().handle))

    def _hand_over(self, test: CurrentTest) -> None:
        self._changes = Changes(test, launched=False)
        if self._is_open:
            self.browser.hand_over(self._changes)

    def _reach(self, address: str) -> None:
        if self._is_open and not self.browser.connection.closed:
            return
        self.close()
        parts = urlsplit(address)
        self._place = parts.hostname or "", parts.port or 80
        if not Port(self._place, LONGEST_TRY).release_pages(LONGEST_TRY):
            raise NotThere("it has no page yet, or another client is driving it")
        browser = WebKitBrowser(
            Port(self._place, LONGEST_TRY), self._changes, self._check_app, launched=False
        )
        if not browser.connection.start_automation(LONGEST_TRY):
            browser.connection.close()
            raise NotThere("it does not allow automation")
        self.browser, self._is_open = browser, True
        for window in browser.windows():
            browser.open(window.handle)
        # An app makes its window before it loads anything there.
        browser.connection.wait(
            lambda: not all(one.main.is_blank for one in browser.pages.values()), LONGEST_TRY
        )

    def _open(self, handle: str, *, reload: bool) -> Page:
        return self.browser.open(handle)

    def _undo(self, test: CurrentTest) -> bool:
        self.browser.restore_sizes()
        return True  # the next settings replace the rest

    def require(self, record: Record) -> None:
        self.browser.changes.require(record)

    def pages(self) -> Sequence[Page]:
        return list(self.browser.pages.values()) if self._page else []

    def close(self) -> None:
        if self._is_open:
            self._is_open, connection = False, self.browser.connection
            connection.close()
            connection.wait(lambda: connection.closed, LONGEST_TRY)
            with suppress(OSError):
                Port(self._place, LONGEST_TRY).release_pages(1)
