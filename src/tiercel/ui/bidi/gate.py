"""Holds requests back until routes, permissions, certificates and passwords have been seen to.

Firefox grants a permission, or trusts a certificate, only for an origin that we name. So both are done as
the first request to that origin passes.
"""

import base64
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlsplit

from tiercel.ui.backend import unsupported
from tiercel.ui.bidi.changes import Changes
from tiercel.ui.bidi.connection import Reply
from tiercel.ui.bidi.network import BidiRequest, BidiRoute
from tiercel.ui.bidi.session import Session
from tiercel.ui.errors import ProtocolError, UiError
from tiercel.ui.wire import Wire

__tracebackhide__ = True

_LONGEST_HANDSHAKE = 5
_NOWHERE = "https://tiercel.invalid"
_OF_OTHER_BROWSERS = """
    accelerometer ambient-light-sensor background-sync camera clipboard-read clipboard-write gyroscope
    idle-detection local-fonts magnetometer microphone payment-handler storage-access window-management
""".split()  # noqa: SIM905


class Owner(Protocol):
    """What the gate needs from its context."""

    session: Session
    changes: Changes
    id: str


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class Gate:
    """The gate of one context. An intercept stops the requests of all, and each lets its own pass."""

    def __init__(self, context: Owner) -> None:
        self._context, self._connection = context, context.session.connection
        self._checked: set[str] = set()
        """The origins whose certificates are trusted."""

    def close(self, scheme: str = "") -> None:
        """Until the test ends, stop each request, or each with this scheme."""
        undos, key = self._context.changes.undos, f"intercept {scheme}"
        if key not in undos:
            patterns = [{"type": "pattern", "protocol": scheme}] if scheme else []
            intercept = {"phases": ["beforeRequestSent"], "urlPatterns": patterns}
            undos[key] = "network.removeIntercept", self._connection.call("network.addIntercept", intercept)

    def admit(self, request: BidiRequest | None, event: Wire) -> None:
        """Let a stopped request go on. This never blocks."""
        changes, described = self._context.changes, event["request"]
        if "response" in event:
            return self._authenticate(described, event["response"]["status"])
        origin = _origin(described["url"])
        if event["navigation"] and origin.startswith("http"):
            for name in changes.granted_everywhere:
                self._permit(name, origin)

        def go_on() -> None:
            if request and changes.has_routes:
                changes.test.routes.handle(BidiRoute(request, is_redirect=event["redirectCount"] > 0))
            else:
                self._connection.send("network.continueRequest", {"request": described["request"]})

        def check() -> None:
            with suppress(OSError, UiError):  # the browser will meet the same problem, and report it
                self._trust(origin)
            go_on()

        if origin.startswith("https:") and "intercept https" in changes.undos and origin not in self._checked:
            return threading.Thread(target=check, name="tiercel-trust", daemon=True).start()
        return go_on()

    def _trust(self, origin: str) -> None:
        import ssl

        parts, trusts = urlsplit(origin), self._context.changes.test.trusts
        if trusts and trusts(origin):
            address = parts.hostname or "", parts.port or 443
            shown = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(address, timeout=_LONGEST_HANDSHAKE))
            self._context.session.ask("trust", *address, base64.b64encode(shown).decode())
            self._checked.add(origin)

    def _authenticate(self, request: Wire, status: int) -> None:
        """Credentials are offered once for each request, so wrong ones end in the server's 401."""
        changes, id = self._context.changes, request["request"]
        changes.reuse.forbid("a server asked for a password")
        answer: Wire = {"action": "cancel"}
        known = status == 401 and changes.test.credentials_for(request["url"])
        if known and id not in changes.challenged:
            changes.challenged.add(id)
            credentials = {"type": "password", "username": known[0], "password": known[1]}
            answer = {"action": "provideCredentials", "credentials": credentials}
        self._connection.send("network.continueWithAuth", {"request": id, **answer})

    def _permit(self, name: str, origin: str, state: str = "granted") -> Reply:
        self._context.changes.granted.add((name, origin))
        descriptor = {"name": "midi", "sysex": True} if name == "midi-sysex" else {"name": name}
        permission = {"descriptor": descriptor, "state": state, "origin": origin}
        return self._connection.send(
            "permissions.setPermission", {**permission, "userContext": self._context.id}
        )

    def grant(self, names: Sequence[str], origin: str | None) -> None:
        """Grant permissions to one origin, or to all."""
        changes = self._context.changes
        changes.reuse.forbid("it granted a permission")
        known = [_NOWHERE, *(one for one in changes.test.origins.copy() if one.startswith("http"))]
        for name in names:
            try:
                self._context.session.finish(
                    *(self._permit(name, one) for one in ([_origin(origin)] if origin else known))
                )
            except ProtocolError:
                if name in _OF_OTHER_BROWSERS:
                    raise unsupported("permissions that only Chromium has, such as clipboard-read") from None
                raise ValueError(f'"{name}" is not a permission that this browser knows.') from None
        if not origin:
            changes.granted_everywhere = changes.granted_everywhere | {*names}
            self.close()

    def revoke(self) -> None:
        """Take back all that were granted."""
        changes = self._context.changes
        changes.granted_everywhere = set()
        replies = [self._permit(*one, "prompt") for one in changes.granted.copy()]
        self._connection.wait(lambda: all(one.done for one in replies), changes.test.navigation_timeout)
