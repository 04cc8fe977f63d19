"""A browser that we launch, in which tests are isolated from each other.

A test gets a new context, or the previous test's tab if `ReuseCheck` shows that wiping it leaves nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import UsageError
from tiercel.ui.backend.browser import Target
from tiercel.ui.backend.page import Page
from tiercel.ui.cdp.browser import CdpBrowser
from tiercel.ui.cdp.changes import NO_SCRIPT, Changes
from tiercel.ui.cdp.chromium_process import ChromiumProcess
from tiercel.ui.cdp.page import CdpPage
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.wire import Wire

if TYPE_CHECKING:
    from tiercel.ui.cdp.relay import Relay

__tracebackhide__ = True

_MOST_USES = 50
"""After this many, the tab gets a new process, which keeps memory flat."""
_LONGEST_WIPE = 2.0
_CLEAR_TAB = """() => {
  __tiercelWorld.stopRecording();
  try { name = ''; sessionStorage.clear(); localStorage.clear(); } catch {}
}"""
_CLEAR_CLIPBOARD = """
  document.oncopy = (event) => (event.clipboardData.setData("text/plain", ""), false);
  document.execCommand("copy");
  document.oncopy = null;
"""


class SharedProcess:
    """A Chromium process, which starts on first use and again after a crash."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.settings, self._root = settings, root
        self._process: ChromiumProcess | None = None
        self.users: set[Launched] = set()
        """The contexts that a test has now."""

    def running(self) -> ChromiumProcess:
        """The process, started now if necessary."""
        if self._process and self._process.connection.closed:
            self.close()
        self._process = self._process or ChromiumProcess(self.settings, self._root)
        return self._process

    def close(self) -> None:
        """Stop it."""
        if process := self._process:
            self._process = None
            process.close()


class Launched(Target):
    """One context at a time in that process."""

    records = ("console messages", "network requests")
    browser: CdpBrowser

    def __init__(self, shared: SharedProcess) -> None:
        self._shared = shared
        self._process: ChromiumProcess | None = None
        self._page: CdpPage | None = None
        self._relay: Relay | None = None
        self._uses = 0

    def another(self) -> Target:
        return Launched(self._shared)

    def begin(self, test: CurrentTest) -> None:
        changes, process = Changes(test, launched=True), self._shared.running()
        if test.has_trusted_services and not process.has_been_used:  # see trust.py
            process.connection.call("Security.setIgnoreCertificateErrors", {"ignore": True})
        if self._page and (
            self._page.is_gone
            or self.browser.changes.reuse.forbidden  # by a late event
            or self.browser.changes.configured != changes.configured
            or self._page.test.settings.ignore_https_errors != test.settings.ignore_https_errors
        ):
            self._discard()
        if process is not self._process:
            self._process, self.browser = process, process.contexts.add(changes, launched=True)
        else:
            self.browser.hand_over(changes)
        self._uses += 1
        if not self._page:
            browser = self.browser
            browser.context = browser.connection.call("Target.createBrowserContext")["browserContextId"]
            refusal = {"behavior": "deny", "eventsEnabled": True, **browser.in_context}
            browser.connection.send("Browser.setDownloadBehavior", refusal)
            self._page, self._uses = browser.new_page(), 1
            try:
                browser.check_settings(self._page)
            except UsageError:
                self._discard()
                raise
        # All contexts share a clipboard. A headed browser's is the user's own, which is not ours to empty.
        if process.has_been_used and not self._shared.users and self._shared.settings.headless:
            self._page.session.call("Runtime.evaluate", {"expression": _CLEAR_CLIPBOARD, "userGesture": True})
        process.has_been_used = True
        self._shared.users.add(self)

    def page(self) -> Page:
        assert self._page
        if self._page.closed and not self._page.is_disconnected:
            raise UiError(f"The window was closed. It was at {self._page.main.url}.")
        self._page.check_alive()
        return self._page

    def pages(self) -> Sequence[Page]:
        return list(self.browser.pages.values()) if self._page else []

    def endpoint(self) -> str:
        from tiercel.ui.cdp.relay import Relay

        self.page()
        self.browser.changes.reuse.forbid("another client may have connected")
        self._relay = self._relay or Relay(self.browser.connection)
        return self._relay.url

    def end(self, test: CurrentTest) -> None:
        self._shared.users.discard(self)
        if not (page := self._page):
            return
        is_wiped = False
        try:
            with suppress(UiError):
                is_wiped = self._is_reusable(page) and self._wipe(page)
            for one in [page, *self.pages()]:
                if one.crashed or one.is_disconnected:
                    one.check_alive()
        finally:
            if not is_wiped:
                self._discard()
            self.browser.hand_over(Changes(test.placeholder(), launched=True))

    def _is_reusable(self, page: CdpPage) -> bool:
        own, changes = page.main.own, self.browser.changes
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
            or changes.sent_raw_commands
            or changes.undos() is None
            or changes.reuse.obstacle(own.origin, len(page.test.traffic.unanswered))
        )

    def _wipe(self, page: CdpPage) -> bool:
        def do(*commands: tuple[str, Wire]) -> None:
            for reply in [page.session.send(*command) for command in commands]:
                page.finish(reply, _LONGEST_WIPE)

        frame, changes = page.main, self.browser.changes
        if not (world := frame.isolated):
            return False
        # From here on the page can write nothing more, not even as it unloads.
        do(("Emulation.setScriptExecutionDisabled", {"value": True}))
        asked = page.session.send("Page.getNavigationHistory")
        page.finish(world.call(_CLEAR_TAB, awaitPromise=False), _LONGEST_WIPE)
        if frame.requested or frame.isolated is not world or not self._is_reusable(page):
            return False
        documents, undos = frame.documents, changes.undos() or {}
        self.browser.undo({key: undo for key, undo in undos.items() if undo is NO_SCRIPT})
        # Only the tab's first about:blank may reach localhost. A new one fails the local network check.
        history = page.finish(asked, _LONGEST_WIPE).result
        first, has_moved = history["entries"][0], history["currentIndex"]
        if first["url"] != "about:blank" or (has_moved and frame.url.startswith("about:")):
            return False
        do(("Page.navigateToHistoryEntry", {"entryId": first["id"]}) if has_moved else ("Page.reload", {}))
        if not page.wait(lambda: frame.documents > documents and "load" in frame.reached, _LONGEST_WIPE):
            return False
        self.browser.undo(undos)
        if page.input.position != (0, 0):  # or the next page would open with something hovered
            page.input.move(-1, -1)
        page.input.position, page.input.composing = (0, 0), None
        origins = [{"origin": one, "storageTypes": "all"} for one in [*page.test.origins]]
        do(
            *(("Storage.clearDataForOrigin", origin) for origin in origins),
            ("Network.clearBrowserCache", {}),
            ("Network.clearBrowserCookies", {}),
            ("Runtime.evaluate", {"expression": "history.replaceState(null, '')"}),
            ("Page.resetNavigationHistory", {}),
            ("Runtime.discardConsoleEntries", {}),
            ("Emulation.setScriptExecutionDisabled", {"value": False}),
        )
        return frame.url == "about:blank" and not changes.reuse.forbidden

    def _discard(self) -> None:
        if self._relay:
            self._relay.close()
        context, self.browser.context = self.browser.in_context, None
        self._page = self._relay = None
        self.browser.forget_pages()
        if context:
            self.browser.connection.send("Target.disposeBrowserContext", context)

    def close(self) -> None:
        if self._page:
            self._discard()
        self._shared.close()
