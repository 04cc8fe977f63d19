"""A W3C WebDriver server at a URL."""

from collections.abc import Sequence
from contextlib import suppress

from tiercel.ui.backend.attached import AttachedTarget
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import Crashed, UiError
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.webdriver.plain.browser import PlainBrowser
from tiercel.ui.webdriver.plain.client import Client
from tiercel.ui.webdriver.settings import refuse_others

__tracebackhide__ = True


class Remote(AttachedTarget):
    """Each test has a session of its own, which is what isolates it. An app that we start keeps one."""

    records = ()
    key = "webdriver"
    advice = "Start the WebDriver server first, or define it as a service."
    browser: PlainBrowser

    def begin(self, test: CurrentTest) -> None:
        refuse_others(test.settings, ["ignore_https_errors"])
        if not self._app:
            self._page = None
        super().begin(test)
        if size := test.settings.viewport:
            self.browser.set_viewport(*size)

    def _hand_over(self, test: CurrentTest) -> None:
        self._test = test
        if self._is_open:
            self.browser.hand_over(test)

    def _reach(self, address: str) -> None:
        if not self._is_open or self.browser.client.closed:
            self.close()
            settings = self._test.settings
            wanted = {
                **({"acceptInsecureCerts": True} if settings.ignore_https_errors else {}),
                **settings.capabilities,
            }
            client = Client(address, wanted, self._test.navigation_timeout)
            self.browser, self._is_open = PlainBrowser(client, self._test, self._check_app), True

    def _open(self, handle: str, *, reload: bool) -> Page:
        return self.browser.open(handle)

    def page(self) -> Page:
        if self._page and self._page.is_gone and not self._app:  # another session would be another browser
            raise Crashed(f"The browser's window has gone: {self.browser.client.closed or 'it was closed'}.")
        return super().page()

    def pages(self) -> Sequence[Page]:
        return list(self.browser.pages.values()) if self._page else []

    def _undo(self, test: CurrentTest) -> bool:
        for page in self.browser.pages.values() if self._app else ():
            with suppress(UiError):
                page.restore_size()
        return bool(self._app)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.browser.client.close()
