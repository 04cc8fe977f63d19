"""An app that is already running, or that we start. We never clear its storage or close it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import ClassVar, Protocol
from urllib.parse import urlsplit

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.ui.backend.browser import Target
from tiercel.ui.backend.keys import look_up
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import listing, matching
from tiercel.ui.errors import Crashed, Interrupted, ProtocolError, UiError
from tiercel.ui.state.current_test import CurrentTest

__tracebackhide__ = True

LONGEST_TRY = 5.0
_DRAIN_BRIDGE = "() => __tiercelHooks.drainBridge()"


class App(Protocol):
    """An app that we start."""

    def prepare(self) -> bool:
        """Make sure that it is running for the next test. Returns whether it is a new process."""

    def check_alive(self) -> None:
        """Raise if it has crashed during this test."""

    def explain(self, *, never_answered: bool) -> str:
        """Its last output, and the likely cause if its port never answered."""


class NotThere(Exception):
    """There is nothing to attach to yet."""


def whole_address(address: str, key: str = "attach") -> str:
    """A URL for this key of `[ui]`, which may be just a port."""
    whole = address if "://" in address else f"http://{'127.0.0.1:' * address.isdecimal()}{address}"
    with suppress(ValueError):  # a port past 65535 would otherwise wrap around to another
        parts = urlsplit(whole)
        if parts.scheme in ("http", "https", "ws", "wss") and parts.hostname and parts.port != 0:
            return whole
    raise UsageError(
        f'[ui] {key} is "{address}", which is not a debugging address. '
        'Give a port, "127.0.0.1:9222", or an http:// or ws:// address.'
    )


def _tell_documents(page: Page, function: str) -> None:
    for frame in page.frames():
        if world := frame.isolated:
            world.run(function)


class AttachedTarget(Target):
    """A connection to an app. It reconnects when the app restarts."""

    key: ClassVar[str] = "attach"
    advice: ClassVar[str]
    """How to make something answer at the address."""

    def __init__(self, settings: Settings, address: Callable[[], str], app: App | None = None) -> None:
        self._settings, self._address, self._app = settings, address, app
        self._page: Page | None = None
        self._is_open = self._needs_reload = False

    @abstractmethod
    def _hand_over(self, test: CurrentTest) -> None:
        """From now on, everything that happens belongs to this test. There may be no connection yet."""

    @abstractmethod
    def _reach(self, address: str) -> None:
        """Connect if necessary, and set `browser` and `_is_open`. It may raise `NotThere`."""

    @abstractmethod
    def _open(self, handle: str, *, reload: bool) -> Page:
        """Open the main window, with the test's settings. One that has crashed needs a `reload`."""

    @abstractmethod
    def _undo(self, test: CurrentTest) -> bool:
        """Undo the test's settings. False if only disconnecting can."""

    def begin(self, test: CurrentTest) -> None:
        is_new = (self._app and self._app.prepare()) or not self._page
        if is_new:
            self.close()
            self._page = None
        elif self._page and self._page.crashed:
            self.close()
            self._page.crashed, self._needs_reload = False, True
        # What the app reported as it started belongs to the first test. Anything between tests is dropped.
        self._hand_over(test if is_new else test.placeholder())
        try:
            page = self.page()
        except UiError as error:
            raise Unproven(str(error)) from None
        with suppress(UiError):
            if own := page.main.own:
                page.finish(own.run(_DRAIN_BRIDGE), LONGEST_TRY)
        if test.settings.trace:
            _tell_documents(page, "() => __tiercelWorld.startRecording()")
        if not is_new:
            self._hand_over(test)

    def page(self) -> Page:
        if not self._page or self._page.is_gone:
            self._check_app()
            if self._page and self._page.crashed:
                self._page.check_alive()
            self._page = self._connect()
        return self._page

    def _check_app(self) -> None:
        if self._app:
            self._app.check_alive()

    def _connect(self) -> Page:
        address = whole_address(self._address(), self.key)
        deadline = Deadline(parse_duration(self._settings.reconnect_timeout))
        for _ in deadline.attempts(longest_pause=0.05):
            self._check_app()
            try:
                return self._open_window(address, deadline)
            except (NotThere, Interrupted, ProtocolError, OSError) as error:
                problem = str(error)
        if self._app:
            problem += f"\n{self._app.explain(never_answered=not (self._page or self._is_open))}"
        if self._page:
            raise Crashed(f"The window closed, and was not back at {address} within {deadline}: {problem}")
        if not (self._app or "window" in problem):
            problem += f"\n{self.advice}"
        raise UiError(f"Could not attach to {address} within {deadline}: {problem}")

    def _open_window(self, address: str, deadline: Deadline) -> Page:
        self._reach(address)
        windows = self.browser.windows()
        known = self._page.handle if self._page else urlsplit(address).path.rpartition("/")[2]
        found = [one for one in windows if one.handle == known] or matching(windows, self._settings.window)
        if len(found) != 1:  # a splash screen may still close, or the window may still open
            wanted = f'"{self._settings.window}"' if self._settings.window else "it"
            raise NotThere(
                f"{len(found)} windows could be {wanted}. Choose one by title or URL with [ui] window. "
                f"There are:{listing(windows)}"
            )
        page = self._open(found[0].handle, reload=self._needs_reload)
        self._needs_reload = False

        def has_loaded() -> object:  # a window is listed under its URL before it has navigated there
            is_there = not page.main.is_blank or found[0].url == "about:blank"
            return (is_there and "domcontentloaded" in page.main.reached) or page.test.modals.blocking

        page.wait(has_loaded, deadline.remaining)
        return page

    def end(self, test: CurrentTest) -> None:
        if not (page := self._page):
            return
        with suppress(UiError, Unproven):
            self._release(page, self.browser.popups())
        test.cleanups.close()
        is_undone = self._undo(test)
        self._hand_over(test.placeholder())
        if not is_undone or test.modals.blocking:
            self.close()  # which undoes everything that we have set
        self._check_app()
        if page.crashed:
            page.check_alive()

    def _release(self, page: Page, popups: Sequence[Page]) -> None:
        """Dismiss modals, release keys and buttons, and close the test's popups."""
        with page.lock:
            replies = page.test.modals.dismiss(page.test.modals.open)
        replies += page.input.keys_up(*map(look_up, page.input.keys))
        for button in page.input.buttons:
            replies += page.input.button_up(button)
        for popup in [one for one in popups if not one.closed]:
            with suppress(UiError):
                popup.close()
        if own := page.main.own:
            replies.append(own.run(_DRAIN_BRIDGE))
        _tell_documents(page, "() => __tiercelWorld.stopRecording()")
        page.wait(lambda: all(reply.done for reply in replies), LONGEST_TRY, through_dialogs=True)
