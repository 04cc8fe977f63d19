"""An app that is already running, or that we start. We never clear its storage or close it."""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from tiercel.config.ui import Ui as Settings
from tiercel.core import http
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.ui import choosing, devices, emulation
from tiercel.ui.browser import Browser
from tiercel.ui.desktop import DesktopApp
from tiercel.ui.errors import CdpError, Crashed, Interrupted, UiError
from tiercel.ui.keys import look_up
from tiercel.ui.modals import Arming
from tiercel.ui.page import Page
from tiercel.ui.transport import SocketTransport
from tiercel.ui.visit import Visit

__tracebackhide__ = True

_LONGEST_TRY = 5.0
_MOST_FOLLOW_UPS = 10
"""Dismissing a modal may open the next."""


class NotThere(Exception):
    """Nothing to attach to, as yet."""


def find_socket(address: str) -> str:
    """The WebSocket of the browser at this debugging address. It is new after each restart."""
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
    # Behind a forwarded port, the browser's own idea of its address is wrong.
    return found._replace(scheme=scheme.replace("http", "ws"), netloc=parts.netloc).geturl()


def whole_address(address: str) -> str:
    whole = address if "://" in address else f"http://{'127.0.0.1:' * address.isdecimal()}{address}"
    with suppress(ValueError):  # a port past 65535 would otherwise wrap round to another
        parts = urlsplit(whole)
        if parts.scheme in ("http", "https", "ws", "wss") and parts.hostname and parts.port != 0:
            return whole
    raise UsageError(
        f'[ui] attach is "{address}", which is not a debugging address. '
        'Give a port, "127.0.0.1:9222", or an http:// or ws:// address.'
    )


class Attached:
    def __init__(self, settings: Settings, address: Callable[[], str], app: DesktopApp | None = None) -> None:
        self._settings = settings
        self._address = address
        self._app = app
        self._browser: Browser | None = None
        self._page: Page | None = None
        self._socket = ""
        self._needs_reload = False
        self._visit: Visit | None = None

    def begin(self, visit: Visit) -> None:
        visit.overrides |= emulation.configured(self._settings, launched=False)
        is_new = (self._app and self._app.prepare()) or not self._page
        if is_new:
            self.close()
            self._page = None
        elif self._page and self._page.crashed:
            self.close()
            self._page.crashed, self._needs_reload = False, True
        # What the app said as it started is the first test's. What it said since the last test is nobody's.
        self._visit = visit if is_new else visit.successor()
        try:
            page = self.page()
        except UiError as error:
            raise Unproven(str(error)) from None
        with suppress(UiError):
            if own := page.frames.main.own:
                page.finish(page.run(own, "() => __tiercelHooks.drainBridge()"), _LONGEST_TRY)
        self._visit = visit
        if page.visit is not visit:
            page.browser.hand_over(visit)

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
            except (NotThere, Interrupted, CdpError, OSError) as error:
                problem = str(error)
        output = (
            f"\n{self._app.explain(never_answered=not (self._page or self._browser))}" if self._app else ""
        )
        if self._page:
            raise Crashed(
                f"The window went away, and was not back at {address} within {deadline}: {problem}{output}"
            )
        hint = (
            ""
            if self._app or "window" in problem
            else "\nStart the app with --remote-debugging-port, or as [ui.app]."
        )
        raise UiError(f"Could not attach to {address} within {deadline}: {problem}{hint}{output}")

    def _open_window(self, address: str, deadline: Deadline) -> Page:
        assert self._visit
        if not self._browser or self._browser.connection.closed:
            self.close()
            self._browser = Browser(self._open_socket(address), self._visit, self._check_app, launched=False)
            self._browser.greet(self._visit.navigation_timeout)
        windows = self._browser.windows()
        known = self._page.id if self._page else urlsplit(address).path.removeprefix("/devtools/page/")
        found = [one for one in windows if one["targetId"] == known] or choosing.matching(
            windows, self._settings.window
        )
        if len(found) != 1:  # a splash screen may yet go, or the window may yet come
            wanted = f'"{self._settings.window}"' if self._settings.window else "it"
            raise NotThere(
                f"{len(found)} windows could be {wanted}. Choose one by title or URL with [ui] window. "
                f"There are:{choosing.listing(windows)}"
            )
        page = self._browser.open(found[0]["targetId"], reload=self._needs_reload)
        self._needs_reload = False
        frame = page.frames.main

        def has_loaded() -> object:  # a window is listed under its address before it has gone there
            is_there = not frame.is_blank or found[0]["url"] == "about:blank"
            return (is_there and "DOMContentLoaded" in frame.reached) or page.visit.modals.blocking

        page.wait(has_loaded, deadline.remaining)
        return page

    def _open_socket(self, address: str) -> SocketTransport:
        if address.startswith("ws") and "/devtools/page/" not in address:
            with suppress(OSError):
                self._socket = address
                return SocketTransport(address, _LONGEST_TRY)
        self._socket = find_socket(address)
        return SocketTransport(self._socket, _LONGEST_TRY)

    def pages(self) -> list[Page]:
        return list(self._page.browser.pages.values()) if self._page else []

    def endpoint(self) -> str:
        self.page()
        return self._socket

    def end(self, visit: Visit) -> None:
        if not (page := self._page):
            return
        browser = page.browser
        with suppress(UiError):
            self._release(page, visit)
        visit.endings.close()
        undoing = visit.undoing()
        for one in list(browser.pages.values()):
            one.undo(undoing or {})
        self._visit = visit.successor()
        browser.hand_over(self._visit)
        if undoing is None or visit.sent_raw_commands or visit.modals.blocking:
            self.close()  # the end of our sessions takes back all that they set
        self._check_app()
        if page.crashed:
            page.check_alive()

    def _release(self, page: Page, visit: Visit) -> None:
        """Leave no question open, no key down, and none of the test's popups."""
        with page.connection.changed:
            replies = [visit.modals.answer(one, False) for one in visit.modals.open]
            visit.modals.armed += [Arming(False) for _ in range(_MOST_FOLLOW_UPS)]
        replies += [devices.key_up(page, look_up(name)) for name in page.keys]
        replies += [devices.button_up(page, button) for button in page.buttons]
        replies += [
            page.connection.send("Target.closeTarget", {"targetId": one.id})
            for one in visit.opened
            if not one.closed
        ]
        if own := page.frames.main.own:
            replies.append(page.run(own, "() => __tiercelHooks.drainBridge()"))
        page.wait(lambda: all(reply.done for reply in replies), _LONGEST_TRY, through_dialogs=True)

    def close(self) -> None:
        if browser := self._browser:
            self._browser = None
            browser.connection.close()
            browser.connection.wait(lambda: browser.connection.closed, _LONGEST_TRY)
