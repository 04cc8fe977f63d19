"""A Firefox that we launch: its contexts, and how a tab is wiped."""

from collections.abc import Sequence
from pathlib import Path

from tiercel.config.ui import Ui as Settings
from tiercel.ui.backend import unsupported
from tiercel.ui.backend.browser import Record, Target
from tiercel.ui.backend.page import Page
from tiercel.ui.bidi.browser import BidiBrowser
from tiercel.ui.bidi.changes import WORKERS, Changes
from tiercel.ui.bidi.page import BidiPage
from tiercel.ui.bidi.process import FirefoxProcess
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.wire.launched import LONGEST_WIPE, LaunchedTarget
from tiercel.ui.wire.process import SharedProcess

__tracebackhide__ = True

_STOP_RECORDING = "() => __tiercelWorld.stopRecording()"
_CLEAR_TAB = "() => { window.name = '' }"


def firefox_process(settings: Settings, root: Path) -> SharedProcess[FirefoxProcess]:
    """One that has not started yet."""
    return SharedProcess(settings, lambda: FirefoxProcess(settings, root))


class Launched(LaunchedTarget[FirefoxProcess, BidiPage]):
    """One user context at a time, in a window of its own."""

    browser: BidiBrowser
    _home = ""
    """A blank tab that keeps the window open between contexts."""

    def another(self) -> Target:
        return Launched(self._shared)

    def begin(self, test: CurrentTest) -> None:
        changes, process = Changes(test), self._shared.running()
        if self._page and (
            self._page.is_gone
            or self.browser.changes.reuse.forbidden  # by a late event
            or self.browser.changes.configured != changes.configured
        ):
            self._discard()
        session = process.session
        if process is not self._process:
            home, session.home = session.home, None
            self._home = (
                home or session.connection.call("browsingContext.create", {"type": "window"})["context"]
            )
            self._process = process
        if self._page:
            self._uses += 1
            self.browser.hand_over(changes)
        else:
            self.browser, self._uses = BidiBrowser(session, changes), 1
            try:
                self._page = self.browser.start(self._home)
            except BaseException:
                self._discard()
                raise
        self.browser.prepare()
        if self._enlist(process):
            session.privileged("emptyClipboard")

    def pages(self) -> Sequence[Page]:
        return list(self.browser.pages.values()) if self._page else []

    def require(self, record: Record) -> None:
        if record == "network requests" and self.browser.changes.has_workers:
            raise unsupported(f"recording the requests of {WORKERS}")

    def _hand_over(self, test: CurrentTest) -> None:
        self.browser.hand_over(Changes(test))

    def _wipe(self, page: BidiPage) -> bool:
        frame, reuse, traffic = page.main, self.browser.changes.reuse, page.test.traffic
        if not (self._can_wipe(page, reuse) and frame.isolated) or frame.requested:
            return False
        undone = self.browser.undo()
        for reply in [frame.isolated.run(_STOP_RECORDING), *undone]:
            page.finish(reply, LONGEST_WIPE)
        # The page may write until it has unloaded, so that comes first.
        documents = frame.documents
        page.finish(
            page.send("browsingContext.navigate", {"context": page.handle, "url": "about:blank"}),
            LONGEST_WIPE,
        )
        page.wait(
            lambda: frame.documents > documents and "load" in frame.reached and frame.isolated, LONGEST_WIPE
        )
        if (
            not (frame.url == "about:blank" and "load" in frame.reached and frame.isolated)
            or traffic.unanswered
        ):
            return False
        wiped = self.browser.session.privileged("wipe", page.handle)
        page.finish(frame.isolated.run(_CLEAR_TAB), LONGEST_WIPE).value()
        if page.input.position != (0, 0):  # or the next page would open with something hovered
            page.finish(page.input.move(0, 0)[0], LONGEST_WIPE)
        return page.finish(wiped, LONGEST_WIPE).value() and not (reuse.forbidden or traffic.unanswered)

    def _discard(self) -> None:
        self._page = None
        self.browser.dispose()
