"""Other windows, and what a page hands to the desktop: downloads and file choosers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.text import shorten
from tiercel.core.waiting import Deadline, show_duration
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.api.navigation import Navigation
from tiercel.ui.api.subject import Bound, Subject
from tiercel.ui.api.uploads import FileChooser
from tiercel.ui.backend.browser import Browser
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.recording import hand_over
from tiercel.ui.backend.windows import listing, matching
from tiercel.ui.errors import DialogOpen, Interrupted, UiError, UiTimeout
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.state.downloads import Download
from tiercel.ui.text.patterns import Text, show

__tracebackhide__ = True

T = TypeVar("T")
_LONGEST_UNLOAD = 5


class Windows(Bound):
    """Finds, opens and closes windows."""

    def _browser(self) -> Browser:
        self._window.target.page()  # this window may have closed, and the main one reconnects
        return self._window.target.browser

    def of(self, page: Page) -> Subject:
        """The window of a back end's page."""
        return Subject(self._window.beside(page), self._subject.addons)

    def all(self) -> list[Subject]:
        """All open windows."""
        browser = self._browser()
        return [self.of(browser.open(window.handle)) for window in browser.windows()]

    def find(self, wanted: Text | None, keys: Sequence[str], timeout: Timeout) -> Subject:
        """Wait for the one window that matches in any of these fields."""
        deadline = Deadline(self._test.seconds(timeout))
        with self._test.step(f"choose the window {show(wanted)}"):
            for _ in deadline.attempts(longest_pause=0.02):
                windows = (browser := self._browser()).windows()
                if len(found := matching(windows, wanted, keys)) > 1:
                    raise UiError(f"{len(found)} windows match {show(wanted)}, not one:{listing(found)}")
                if found:
                    return self.of(browser.open(found[0].handle))
            raise UiTimeout(f"No window matched {show(wanted)} within {deadline}. Found:{listing(windows)}")

    def new_tab(self) -> Subject:
        """Open a blank tab."""
        return self.of(self._browser().new_tab())

    def close(self) -> None:
        """Close a popup, a tab or another of the app's windows."""
        page = self._window.page()
        if page is self._window.target.page():
            if not self._test.leave:
                raise UsageError("The main window cannot be closed. It is released when the test ends.")
            self._test.leave()
            return
        hand_over(page)
        page.close()
        page.idle(lambda: page.is_gone, self._test.timeout)

    def blank(self) -> None:
        """Unload a window that cannot be closed. No handler hears of it, and no dialog can prevent it."""
        page, modals = self._window.page(), self._test.modals
        with self._test.listeners.muted(page), suppress(UiError):
            with page.lock:
                for one in [one for one in modals.open if one.page is page]:
                    modals.answer(one, False)
            Navigation(self._subject).goto("about:blank", timeout=_LONGEST_UNLOAD)

    def _await(self, what: str, look: Callable[[], T | None], seconds: float) -> T:
        with self._test.step(f"wait for {what}"):
            if (found := self._window.wait(look, seconds)) is None:
                raise UiTimeout(f"Timed out after {show_duration(seconds)} waiting for {what}.")
            return found

    def _next(self, what: str, log: Sequence[T], timeout: Timeout) -> Callable[[], T]:
        """A function that waits for the first entry that is added to the log from now on."""
        earlier = len(log)
        return lambda: self._await(what, lambda: log[earlier:] or None, self._test.seconds(timeout))[0]

    def next_popup(self, timeout: Timeout) -> Callable[[], Subject]:
        """A function that waits for the first popup that opens from now on."""
        next_page = self._next("a popup", self._window.target.browser.popups(), timeout)

        def wait() -> Subject:
            self.await_opening(page := next_page(), timeout)
            return self.of(page)

        return wait

    def await_opening(self, page: Page, timeout: Timeout = None) -> None:
        """Wait until a new window has the document that it was opened for."""
        with suppress(Interrupted, DialogOpen):  # it may close itself or open a dialog at once
            page.wait(page.has_opened, self._test.seconds(timeout))

    def await_end(self, download: Download, timeout: Timeout = None) -> bool:
        """Wait until a download has ended, and return whether it succeeded."""
        seconds = self._test.seconds(timeout, self._test.navigation_timeout)
        return self._await(f'the download "{download.name}" to finish', lambda: download.succeeded, seconds)

    def finished(self, download: Download, timeout: Timeout = None) -> Download:
        """The download, once it is complete."""
        if not self.await_end(download, timeout):
            raise UiError(f'The download of "{download.name}" from {shorten(download.url, 200)} failed.')
        return download

    @contextmanager
    def expect_download(self, *, timeout: Timeout = None) -> Iterator[Awaited[Download]]:
        """Wait for the download that the `with` block starts, until it is complete."""
        wait = self._next("a download", self._window.browser().accept_downloads(), timeout)
        yield (awaited := Awaited[Download]())
        awaited.resolve(self.finished(wait(), timeout))

    @contextmanager
    def expect_file_chooser(self, *, timeout: Timeout = None) -> Iterator[Awaited[FileChooser]]:
        """Wait for the file dialog that the `with` block opens. Use it if the input is created on demand."""
        wait = self._next("a file chooser", self._window.browser().intercept_file_choosers(), timeout)
        yield (awaited := Awaited[FileChooser]())
        if not (input := wait()):
            raise Unproven("This target cannot answer showOpenFilePicker(), only a file input.")
        awaited.resolve(FileChooser(input))
