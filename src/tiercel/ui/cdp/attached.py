"""An app with a debugging port."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from tiercel.core import http
from tiercel.ui.backend.attached import LONGEST_TRY, AttachedTarget, NotThere
from tiercel.ui.backend.page import Page
from tiercel.ui.cdp.browser import CdpBrowser
from tiercel.ui.cdp.changes import Changes
from tiercel.ui.cdp.contexts import Contexts
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.wire.transport import SocketTransport

__tracebackhide__ = True


def find_socket(address: str) -> str:
    """The WebSocket URL of the browser at this debugging address. It changes after each restart."""
    import httpx2

    parts = urlsplit(address)
    scheme = parts.scheme.replace("ws", "http")
    with http.client(f"{scheme}://{parts.netloc}", timeout=LONGEST_TRY) as client:
        try:
            answer = client.get("/json/version", params=parts.query)
            found = urlsplit(str(answer.json()["webSocketDebuggerUrl"]))
        except httpx2.HTTPError as error:
            raise NotThere(f"nothing answers there ({error or type(error).__name__})") from None
        except (ValueError, KeyError, TypeError):
            raise NotThere("what answers there is not a debugging port") from None
    # Behind a forwarded port, the address that the browser reports is wrong.
    return found._replace(scheme=scheme.replace("http", "ws"), netloc=parts.netloc).geturl()


class Attached(AttachedTarget):
    """A connection to an app's debugging port."""

    advice = "Start the app with --remote-debugging-port, or as [ui.app]."
    browser: CdpBrowser
    _socket = ""

    def _hand_over(self, test: CurrentTest) -> None:
        self._changes = Changes(test, launched=False)
        if self._is_open:
            self.browser.hand_over(self._changes)

    def _reach(self, address: str) -> None:
        if not self._is_open or self.browser.connection.closed:
            self.close()
            socket = self._open_socket(address)
            self.browser = Contexts(socket, self._check_app).add(self._changes, launched=False)
            self._is_open = True
            self.browser.follow_app(self._changes.test.navigation_timeout)

    def _open(self, handle: str, *, reload: bool) -> Page:
        self.browser.check_settings(page := self.browser.open(handle, reload=reload))
        return page

    def _open_socket(self, address: str) -> SocketTransport:
        if address.startswith("ws") and "/devtools/page/" not in address:
            with suppress(OSError):
                self._socket = address
                return SocketTransport(address, LONGEST_TRY)
        self._socket = find_socket(address)
        return SocketTransport(self._socket, LONGEST_TRY)

    def pages(self) -> Sequence[Page]:
        return list(self.browser.pages.values()) if self._page else []

    def endpoint(self) -> str:
        self.page()
        return self._socket

    def _undo(self, test: CurrentTest) -> bool:
        self.browser.undo(undos := self._changes.undos())
        return undos is not None and not self._changes.sent_raw_commands

    def close(self) -> None:
        if self._is_open:
            self._is_open, connection = False, self.browser.connection
            connection.close()
            connection.wait(lambda: connection.closed, LONGEST_TRY)
