"""A Tauri app: the target for its webview, with its IPC calls and its dialogs added."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from tiercel.ui.backend.browser import Browser, Record, Target
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.modals import OpenModal
from tiercel.ui.tauri.answers import Answering
from tiercel.ui.tauri.gtk_dialogs import GtkDialogs, NotVisible
from tiercel.ui.tauri.watch import IpcWatch

__tracebackhide__ = True

_MOST_FOLLOW_UPS = 10


class TauriApp(Target):
    """`gtk_address` gives the debugging URL of an app that uses GTK."""

    def __init__(self, webview: Target, gtk_address: Callable[[], str] | None) -> None:
        self._webview, self._gtk_address = webview, gtk_address
        self._gtk: GtkDialogs | None = None
        self._test: CurrentTest | None = None
        self._page: Page | None = None
        self._announced: set[str] = set()

    @property
    def browser(self) -> Browser:  # type: ignore[override]
        return self._webview.browser

    def begin(self, test: CurrentTest) -> None:
        self._webview.begin(test)
        self._test, self._announced = test, set()
        test.ipc, test.modals.catch_up = IpcWatch(self, test), self._catch_up
        test.ipc.begin()
        self._follow_dialogs(self._webview.page())

    def page(self) -> Page:
        if (page := self._webview.page()) is not self._page:
            self._follow_dialogs(page)
        return page

    def _follow_dialogs(self, page: Page) -> None:
        """The app may be a new process."""
        self._page = page
        if self._gtk and not self._gtk.app.is_running():
            self._stop_following()
        try:
            if not self._gtk_address:
                raise NotVisible("that works only on Linux")
            if not self._gtk:
                self._announced, where = set(), urlsplit(self._gtk_address())
                if where.hostname not in ("127.0.0.1", "localhost", "::1"):
                    raise NotVisible("the app is on another machine")
                self._gtk = GtkDialogs(where.port or 0, self._announce)
            self._announce()
        except NotVisible as why:
            if self._test:
                self._test.modals.blind_spot = (
                    f"a dialog that the app's Rust code opens cannot be seen: {why}"
                )

    def _announce(self) -> None:
        if not ((gtk := self._gtk) and (page := self._page)):
            return
        with page.lock:
            if not (test := self._test):
                return
            now = gtk.open
            test.modals.forget(lambda one: isinstance(one.owner, str) and one.owner not in now)
            for window in [one for one in now if one not in self._announced]:

                def deliver(answer: object, window: str = window) -> Answering:
                    return Answering(page, partial(gtk.answer, window, answer))

                test.modals.opened(OpenModal(now[window], window, deliver, page))
            self._announced = set(now)
        page.wake()

    def _catch_up(self) -> None:
        assert self._test
        with suppress(UiError):
            self._test.ipc.refresh()
        if self._gtk:
            self._gtk.look()

    def end(self, test: CurrentTest) -> None:
        try:
            test.ipc.end()
            self._test = None
            test.modals.forget(lambda one: isinstance(one.owner, str))
            for _ in range(_MOST_FOLLOW_UPS):
                if not (self._gtk and (windows := list(self._gtk.open))):
                    break
                self._gtk.answer(windows[-1], False)
        except UiError as error:
            test.routes.errors.append(error)
        finally:
            self._webview.end(test)

    def _stop_following(self) -> None:
        if gtk := self._gtk:
            self._gtk = None
            gtk.close()

    def close(self) -> None:
        self._stop_following()
        self._webview.close()

    def pages(self) -> Sequence[Page]:
        return self._webview.pages()

    def endpoint(self) -> str:
        return self._webview.endpoint()

    def require(self, record: Record) -> None:
        self._webview.require(record)
