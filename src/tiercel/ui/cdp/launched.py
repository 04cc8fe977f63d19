"""A Chromium that we launch: its contexts, and how a tab is wiped."""

from collections.abc import Sequence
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
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.wire import Wire
from tiercel.ui.wire.launched import LONGEST_WIPE, LaunchedTarget
from tiercel.ui.wire.process import SharedProcess

if TYPE_CHECKING:
    from tiercel.ui.cdp.relay import Relay

__tracebackhide__ = True

_CLEAR_TAB = """() => {
  __tiercelWorld.stopRecording();
  try { name = ''; sessionStorage.clear(); localStorage.clear(); } catch {}
}"""
_CLEAR_CLIPBOARD = """
  document.oncopy = (event) => (event.clipboardData.setData("text/plain", ""), false);
  document.execCommand("copy");
  document.oncopy = null;
"""


def chromium_process(settings: Settings, root: Path) -> SharedProcess[ChromiumProcess]:
    """One that has not started yet."""
    return SharedProcess(settings, lambda: ChromiumProcess(settings, root))


class Launched(LaunchedTarget[ChromiumProcess, CdpPage]):
    """One context at a time in that process."""

    browser: CdpBrowser
    _relay: "Relay | None" = None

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
        if self._enlist(process):
            self._page.session.call("Runtime.evaluate", {"expression": _CLEAR_CLIPBOARD, "userGesture": True})

    def pages(self) -> Sequence[Page]:
        return list(self.browser.pages.values()) if self._page else []

    def endpoint(self) -> str:
        from tiercel.ui.cdp.relay import Relay

        self.page()
        self.browser.changes.reuse.forbid("another client may have connected")
        self._relay = self._relay or Relay(self.browser.connection)
        return self._relay.url

    def _hand_over(self, test: CurrentTest) -> None:
        self.browser.hand_over(Changes(test, launched=True))

    def _is_reusable(self, page: CdpPage) -> bool:
        changes = self.browser.changes
        is_undoable = not changes.sent_raw_commands and changes.undos() is not None
        return is_undoable and self._can_wipe(page, changes.reuse)

    def _wipe(self, page: CdpPage) -> bool:
        def do(*commands: tuple[str, Wire]) -> None:
            for reply in [page.session.send(*command) for command in commands]:
                page.finish(reply, LONGEST_WIPE)

        frame, changes = page.main, self.browser.changes
        if not (self._is_reusable(page) and (world := frame.isolated)):
            return False
        # From here on the page can write nothing more, not even as it unloads.
        do(("Emulation.setScriptExecutionDisabled", {"value": True}))
        asked = page.session.send("Page.getNavigationHistory")
        page.finish(world.call(_CLEAR_TAB, awaitPromise=False), LONGEST_WIPE)
        if frame.requested or frame.isolated is not world or not self._is_reusable(page):
            return False
        documents, undos = frame.documents, changes.undos() or {}
        self.browser.undo({key: undo for key, undo in undos.items() if undo is NO_SCRIPT})
        # Only the tab's first about:blank may reach localhost. A new one fails the local network check.
        history = page.finish(asked, LONGEST_WIPE).result
        first, has_moved = history["entries"][0], history["currentIndex"]
        if first["url"] != "about:blank" or (has_moved and frame.url.startswith("about:")):
            return False
        do(("Page.navigateToHistoryEntry", {"entryId": first["id"]}) if has_moved else ("Page.reload", {}))
        if not page.wait(lambda: frame.documents > documents and "load" in frame.reached, LONGEST_WIPE):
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
