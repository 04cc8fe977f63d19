"""The test's side of other windows, and of what a page hands to the desktop: downloads and file choosers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.waiting import Deadline, show_duration
from tiercel.ui import choosing
from tiercel.ui.awaited import Awaited
from tiercel.ui.cuts import shorten
from tiercel.ui.downloads import Download
from tiercel.ui.errors import CdpError, DialogOpen, Interrupted, UiError, UiTimeout
from tiercel.ui.page import Page
from tiercel.ui.patterns import Text, show
from tiercel.ui.scope import Scope
from tiercel.ui.steps import Query
from tiercel.ui.uploads import FileChooser
from tiercel.ui.visit import DOCUMENTS, Override, Timeout

if TYPE_CHECKING:
    from tiercel.ui.interface import Ui

__tracebackhide__ = True

T = TypeVar("T")


def _choosers(enabled: bool, undo: Override | None = None) -> Override:
    return Override("Page.setInterceptFileChooserDialog", {"enabled": enabled}, DOCUMENTS, undo)


class WindowCalls(Scope):
    def _of(self, page: Page) -> "Ui":
        from tiercel.ui.interface import Ui

        return Ui(self._window.beside(page), Query())

    @property
    def windows(self) -> list["Ui"]:
        browser = self._window.target.page().browser
        return [self._of(browser.open(window["targetId"])) for window in browser.windows()]

    def window(
        self,
        title_or_url: Text | None = None,
        *,
        title: Text | None = None,
        url: Text | None = None,
        timeout: Timeout = None,
    ) -> "Ui":
        """The window whose title or URL has this in it. It waits for one."""
        wanted = title_or_url or title or url
        keys = ("title", "url") if title_or_url else ("title",) if title else ("url",)
        deadline = Deadline(self._window.visit.seconds(timeout))
        with self._window.visit.step(f"choose the window {show(wanted)}"):
            for _ in deadline.attempts(longest_pause=0.02):
                browser = self._window.target.page().browser
                windows = browser.windows()
                found = choosing.matching(windows, wanted, keys)
                if len(found) > 1:
                    raise UiError(
                        f"{len(found)} windows match {show(wanted)}, and one must:{choosing.listing(found)}"
                    )
                if found:
                    return self._of(browser.open(found[0]["targetId"]))
            raise UiTimeout(
                f"No window matched {show(wanted)} within {deadline}. There are:{choosing.listing(windows)}"
            )

    def new_tab(self) -> "Ui":
        """Another tab with the same cookies and storage."""
        browser = self._window.target.page().browser
        try:
            page = browser.new_page()
        except CdpError as error:
            raise Unproven(f"This target cannot open a tab ({error}).") from None
        self._window.visit.opened.append(page)
        return self._of(page)

    def close(self) -> None:
        """Close a popup, a tab or another of the app's windows."""
        page = self._window.page()
        if page is self._window.target.page():
            raise UsageError("The main window cannot be closed. It is released when the test ends.")
        page.connection.call("Target.closeTarget", {"targetId": page.id})
        page.connection.wait(lambda: page.is_gone, page.visit.timeout)

    def _await(
        self, what: str, look: Callable[[], T | None], timeout: Timeout, default: float | None = None
    ) -> T:
        seconds = self._window.visit.seconds(timeout, default)
        with self._window.visit.step(f"wait for a {what}"):
            if (found := self._window.wait(look, seconds)) is None:
                raise UiTimeout(f"There was no {what} within {show_duration(seconds)}.")
            return found

    @contextmanager
    def expect_popup(self, *, timeout: Timeout = None) -> Iterator[Awaited["Ui"]]:
        """The window that the block opens."""
        visit, awaited = self._window.visit, Awaited["Ui"]()
        earlier = len(visit.opened)
        yield awaited
        page = self._await("popup", lambda: next(iter(visit.opened[earlier:]), None), timeout)
        frame = page.frames.main

        def has_arrived() -> bool:
            return page.ready.done and (
                not visit.expects_address if frame.is_blank else "DOMContentLoaded" in frame.reached
            )

        with suppress(Interrupted, DialogOpen):  # it may close itself, or ask something, at once
            page.wait(has_arrived, visit.seconds(timeout))
        awaited.resolve(self._of(page))

    @contextmanager
    def expect_download(self, *, timeout: Timeout = None) -> Iterator[Awaited[Download]]:
        """The file that the block downloads, once it is whole."""
        visit, awaited = self._window.visit, Awaited[Download]()
        visit.downloads.allow(self._window.page().browser)
        earlier = len(visit.downloads.started)
        yield awaited
        download = self._await(
            "download", lambda: next(iter([*visit.downloads.started.values()][earlier:]), None), timeout
        )
        state = self._await(
            f'finish of the download "{download.name}"',
            lambda: None if download.state == "inProgress" else download.state,
            timeout,
            visit.navigation_timeout,
        )
        if state != "completed":
            raise UiError(f'The download of "{download.name}" from {shorten(download.url, 200)} broke off.')
        awaited.resolve(download)

    @contextmanager
    def expect_file_chooser(self, *, timeout: Timeout = None) -> Iterator[Awaited[FileChooser]]:
        """For a page that makes its file input only when it is needed."""
        visit, awaited = self._window.visit, Awaited[FileChooser]()
        self._window.override("choosers", _choosers(True, _choosers(False)))
        earlier = len(visit.choosers)
        yield awaited
        page, session, opened = self._await(
            "file chooser", lambda: next(iter(visit.choosers[earlier:]), None), timeout
        )
        if "backendNodeId" not in opened:
            raise Unproven("This target cannot answer showOpenFilePicker(), only a file input.")
        awaited.resolve(
            FileChooser(page, session, opened["backendNodeId"], opened["mode"] == "selectMultiple")
        )
