"""Certificates for service workers and shared workers.

The browser asks us about a page's unknown certificates, but not about theirs: it can only refuse all of
those, or accept all. So it accepts all, and each of their HTTPS requests is paused until we have checked.
"""

import socket
import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tiercel.ui.cdp.session import Session
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply, Then

if TYPE_CHECKING:
    import ssl

_LONGEST_HANDSHAKE = 5


@cache
def _roots() -> "ssl.SSLContext":
    import ssl

    return ssl.create_default_context()


def _is_unverifiable(url: str) -> bool:
    """Other failures are left for the browser to meet and report."""
    import ssl

    parts = urlsplit(url)
    try:
        with socket.create_connection((parts.hostname, parts.port or 443), _LONGEST_HANDSHAKE) as plain:
            _roots().wrap_socket(plain, server_hostname=parts.hostname).close()
    except OSError as error:
        return isinstance(error, ssl.SSLCertVerificationError)
    return False


class CheckedSession(Session):
    """A worker's session, which lets no request continue to a server that is not trusted."""

    def guard(self, trusts: Callable[[str], bool]) -> None:
        """Start pausing its HTTPS requests."""
        self._trusts, self.paused = trusts, dict[str, str]()
        """The URL of each paused request."""
        self.send("Fetch.enable", {"patterns": [{"urlPattern": "https://*"}]})

    def send(self, method: str, params: Wire | None = None, then: Then = None) -> Reply:
        send, id = super().send, (params or {}).get("requestId", "")
        url = (params or {}).get("url") or self.paused.pop(id, "")
        if method != "Fetch.continueRequest" or not url.startswith("https:"):
            return send(method, params, then)

        def check() -> None:
            if not self._trusts(url) and _is_unverifiable(url):
                send("Fetch.failRequest", {"requestId": id, "errorReason": "ConnectionFailed"})
            else:
                send(method, params, then)

        threading.Thread(target=check, name="tiercel-trust", daemon=True).start()
        return Reply(method, self.id, None)
