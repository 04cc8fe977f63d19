"""A browser of our own, in which no test meets anything of another's.

A test gets a new context, or the last test's tab if `Footprint` shows that wiping it leaves nothing.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tiercel.config.ui import Ui as Settings
from tiercel.ui import emulation
from tiercel.ui.browser import Browser
from tiercel.ui.chromium_process import ChromiumProcess
from tiercel.ui.connection import Wire
from tiercel.ui.errors import UiError
from tiercel.ui.page import Page
from tiercel.ui.visit import Visit

if TYPE_CHECKING:
    from tiercel.ui.relay import Relay

__tracebackhide__ = True

_MOST_USES = 50
"""Then the tab gets a new process, which keeps memory flat."""
_LONGEST_WIPE = 2.0
_CLEAR_TAB = "() => { try { name = ''; sessionStorage.clear(); localStorage.clear(); } catch {} }"


class Launched:
    def __init__(self, settings: Settings, root: Path) -> None:
        self._settings, self._root = settings, root
        self._process: ChromiumProcess | None = None
        self._page: Page | None = None
        self._relay: Relay | None = None
        self._uses = 0

    def begin(self, visit: Visit) -> None:
        visit.overrides |= emulation.configured(self._settings, launched=True)
        if self._process and self._process.browser.connection.closed:
            self.close()
        self._process = self._process or ChromiumProcess(self._settings, self._root, visit)
        browser = self._process.browser
        if self._page and (
            self._page.is_gone or browser.visit.footprint.spoilt
        ):  # by something that came late
            self._discard(browser)
        browser.hand_over(visit)
        self._uses += 1
        if not self._page:
            browser.context = browser.connection.call("Target.createBrowserContext")["browserContextId"]
            refusal = {"behavior": "deny", "eventsEnabled": True, **browser.in_context}
            browser.connection.send("Browser.setDownloadBehavior", refusal)
            self._page, self._uses = browser.new_page(), 1

    def page(self) -> Page:
        assert self._page
        if self._page.closed and not self._page.connection.closed:
            raise UiError(f"The window was closed. It was at {self._page.frames.main.url}.")
        self._page.check_alive()
        return self._page

    def pages(self) -> list[Page]:
        return list(self._page.browser.pages.values()) if self._page else []

    def endpoint(self) -> str:
        from tiercel.ui.relay import Relay

        self._relay = self._relay or Relay(self.page().connection)
        return self._relay.url

    def end(self, visit: Visit) -> None:
        if not (page := self._page):
            return
        browser, is_wiped = page.browser, False
        try:
            with suppress(UiError):
                is_wiped = not self._obstacle(page, visit) and self._wipe(page, visit)
            for one in [page, *browser.pages.values()]:
                if one.crashed or one.connection.closed:
                    one.check_alive()
        finally:
            if not is_wiped:
                self._discard(browser)
            browser.hand_over(visit.successor())

    def _obstacle(self, page: Page, visit: Visit) -> object:
        own = page.frames.main.own
        return (
            not (own and self._settings.headless)  # a person may have done anything in a headed one
            or self._uses >= _MOST_USES
            or page.is_gone
            or page.keys
            or page.buttons
            or visit.modals.blocking
            or visit.sent_raw_commands
            or visit.undoing() is None
            or visit.footprint.obstacle(own.origin, len(visit.traffic.unanswered))
        )

    def _wipe(self, page: Page, visit: Visit) -> bool:
        def do(*commands: tuple[str, Wire]) -> None:
            for reply in [page.send(*command) for command in commands]:
                page.finish(reply, _LONGEST_WIPE)

        frame = page.frames.main
        if not (context := frame.isolated):
            return False
        # From here on the page can write nothing more, not even as it unloads.
        do(("Emulation.setScriptExecutionDisabled", {"value": True}))
        page.finish(page.run(context, _CLEAR_TAB, awaitPromise=False), _LONGEST_WIPE)
        if frame.requested or frame.isolated is not context or self._obstacle(page, visit):
            return False
        documents = frame.documents
        do(("Page.navigate", {"url": "about:blank"}))
        if not page.wait(lambda: frame.documents > documents and "load" in frame.reached, _LONGEST_WIPE):
            return False
        page.undo(visit.undoing() or {})
        if page.mouse != (0, 0):  # or the next page would open with something hovered
            page.send("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": -1, "y": -1})
        page.mouse, page.composing = (0, 0), None
        do(
            *(
                ("Storage.clearDataForOrigin", {"origin": one, "storageTypes": "all"})
                for one in [*visit.footprint.origins]
            ),
            ("Network.clearBrowserCache", {}),
            ("Network.clearBrowserCookies", {}),
            ("Page.resetNavigationHistory", {}),
            ("Runtime.discardConsoleEntries", {}),
            ("Emulation.setScriptExecutionDisabled", {"value": False}),
        )
        return frame.url == "about:blank" and not visit.footprint.spoilt

    def _discard(self, browser: Browser) -> None:
        if self._relay:
            self._relay.close()
        context, browser.context = browser.in_context, None
        self._page = self._relay = None
        browser.forget_pages()
        if context:
            browser.connection.send("Target.disposeBrowserContext", context)

    def close(self) -> None:
        if process := self._process:
            self._discard(process.browser)
            self._process = None
            process.close()
