"""An app that is already running, or that we start. We never clear its storage or close it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from tiercel.config.ui import Ui as Settings
from tiercel.core import http
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.ui.backend.browser import Target
from tiercel.ui.backend.keys import look_up
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import listing, matching
from tiercel.ui.cdp.browser import CdpBrowser
from tiercel.ui.cdp.changes import Changes
from tiercel.ui.cdp.contexts import Contexts
from tiercel.ui.desktop import DesktopApp
from tiercel.ui.errors import Crashed, Interrupted, ProtocolError, UiError
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.wire.transport import SocketTransport

__tracebackhide__ = True

_LONGEST_TRY = 5.0
_DRAIN_BRIDGE = "() => __tiercelHooks.drainBridge()"


class NotThere(Exception):
    """There is nothing to attach to yet."""


def find_socket(address: str) -> str:
    """The WebSocket URL of the browser at this debugging address. It changes after each restart."""
    import httpx2

    parts = urlsplit(address)
    scheme = parts.scheme.replace("ws", "http")
    with http.client(f"{scheme}://{parts.netloc}", timeout=_LONGEST_TRY) as client:
        try:
            answer = client.get("/json/version", params=parts.query)
            found = urlsplit(str(answer.json()["webSocketDebuggerUrl"]))
        except httpx2.HTTPError as error:
            raise NotThere(f"nothing answers there ({error or type(error).__name__})") from None
        except (ValueError, KeyError, TypeError):
            raise NotThere("what answers there is not a debugging port") from None
    # Behind a forwarded port, the address that the browser reports is wrong.
    return found._replace(scheme=scheme.replace("http", "ws"), netloc=parts.netloc).geturl()


def whole_address(address: str) -> str:
    """A URL for `[ui] attach`, which may be just a port."""
    whole = address if "://" in address else f"http://{'127.0.0.1:' * address.isdecimal()}{address}"
    with suppress(ValueError):  # a port past 65535 would otherwise wrap around to another
        parts = urlsplit(whole)
        if parts.scheme in ("http", "https", "ws", "wss") and parts.hostname and parts.port != 0:
            return whole
    raise UsageError(
        f'[ui] attach is "{address}", which is not a debugging address. '
        'Give a port, "127.0.0.1:9222", or an http:// or ws:// address.'
    )


def _tell_documents(page: Page, function: str) -> None:
    for frame in page.frames():
        if world := frame.isolated:
            world.run(function)


class Attached(Target):
    """A connection to an app's debugging port. It reconnects when the app restarts."""

    records = ("console messages", "network requests")
    browser: CdpBrowser

    def __init__(self, settings: Settings, address: Callable[[], str], app: DesktopApp | None = None) -> None:
        self._settings, self._address, self._app = settings, address, app
        self._page: Page | None = None
        self._socket = ""
        self._is_open = self._needs_reload = False

    def begin(self, test: CurrentTest) -> None:
        is_new = (self._app and self._app.prepare()) or not self._page
        if is_new:
            self.close()
            self._page = None
        elif self._page and self._page.crashed:
            self.close()
            self._page.crashed, self._needs_reload = False, True
        # What the app reported as it started belongs to the first test. Anything between tests is dropped.
        self._changes = Changes(test if is_new else test.placeholder(), launched=False)
        try:
            page = self.page()
        except UiError as error:
            raise Unproven(str(error)) from None
        with suppress(UiError):
            if own := page.main.own:
                page.finish(own.run(_DRAIN_BRIDGE), _LONGEST_TRY)
        if test.settings.trace:
            _tell_documents(page, "() => __tiercelWorld.startRecording()")
        if not is_new:
            self._hand_over(test)

    def _hand_over(self, test: CurrentTest) -> None:
        self._changes = Changes(test, launched=False)
        self.browser.hand_over(self._changes)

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
        address = whole_address(self._address())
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
            problem += "\nStart the app with --remote-debugging-port, or as [ui.app]."
        raise UiError(f"Could not attach to {address} within {deadline}: {problem}")

    def _open_window(self, address: str, deadline: Deadline) -> Page:
        if not self._is_open or self.browser.connection.closed:
            self.close()
            socket = self._open_socket(address)
            self.browser = Contexts(socket, self._check_app).add(self._changes, launched=False)
            self._is_open = True
            self.browser.follow_app(self._changes.test.navigation_timeout)
        windows = self.browser.windows()
        known = self._page.handle if self._page else urlsplit(address).path.removeprefix("/devtools/page/")
        found = [one for one in windows if one.handle == known] or matching(windows, self._settings.window)
        if len(found) != 1:  # a splash screen may still close, or the window may still open
            wanted = f'"{self._settings.window}"' if self._settings.window else "it"
            raise NotThere(
                f"{len(found)} windows could be {wanted}. Choose one by title or URL with [ui] window. "
                f"There are:{listing(windows)}"
            )
        page = self.browser.open(found[0].handle, reload=self._needs_reload)
        self._needs_reload = False
        self.browser.check_settings(page)

        def has_loaded() -> object:  # a window is listed under its URL before it has navigated there
            is_there = not page.main.is_blank or found[0].url == "about:blank"
            return (is_there and "domcontentloaded" in page.main.reached) or page.test.modals.blocking

        page.wait(has_loaded, deadline.remaining)
        return page

    def _open_socket(self, address: str) -> SocketTransport:
        if address.startswith("ws") and "/devtools/page/" not in address:
            with suppress(OSError):
                self._socket = address
                return SocketTransport(address, _LONGEST_TRY)
        self._socket = find_socket(address)
        return SocketTransport(self._socket, _LONGEST_TRY)

    def pages(self) -> Sequence[Page]:
        return list(self.browser.pages.values()) if self._page else []

    def endpoint(self) -> str:
        self.page()
        return self._socket

    def end(self, test: CurrentTest) -> None:
        if not (page := self._page):
            return
        changes = self._changes
        with suppress(UiError):
            self._release(page)
        test.cleanups.close()
        self.browser.undo(undos := changes.undos())
        self._hand_over(test.placeholder())
        if undos is None or changes.sent_raw_commands or test.modals.blocking:
            self.close()  # ending our sessions undoes everything that they set
        self._check_app()
        if page.crashed:
            page.check_alive()

    def _release(self, page: Page) -> None:
        """Dismiss modals, release keys and buttons, and close the test's popups."""
        with page.lock:
            replies = page.test.modals.dismiss(page.test.modals.open)
        replies += page.input.keys_up(*map(look_up, page.input.keys))
        for button in page.input.buttons:
            replies += page.input.button_up(button)
        for popup in [one for one in self._changes.popups if not one.closed]:
            replies.append(self.browser.connection.send("Target.closeTarget", {"targetId": popup.handle}))
        if own := page.main.own:
            replies.append(own.run(_DRAIN_BRIDGE))
        _tell_documents(page, "() => __tiercelWorld.stopRecording()")
        page.wait(lambda: all(reply.done for reply in replies), _LONGEST_TRY, through_dialogs=True)

    def close(self) -> None:
        if self._is_open:
            self._is_open, connection = False, self.browser.connection
            connection.close()
            connection.wait(lambda: connection.closed, _LONGEST_TRY)
