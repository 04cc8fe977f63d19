"""Certificates that the browser does not know. Those of a service with `ca` or `insecure` are accepted."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tiercel.ui.connection import Wire

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup
    from tiercel.ui.page import Page


def _place(url: str) -> tuple[str | None, int]:
    parts = urlsplit(url)
    return parts.hostname, parts.port or 443


def is_trusted(services: "ServiceGroup", url: str) -> bool:
    import httpx2

    for service in services.running.copy().values():
        if _place(service.url) != _place(url):
            continue
        if service.address.insecure:
            return True
        if service.address.ca:
            try:
                with service.client(5) as client, client.stream("HEAD", "/"):
                    return True
            except httpx2.HTTPError:
                continue
    return False


def decide(page: "Page", session: str, error: Wire, trusts: Callable[[str], bool]) -> None:
    def answer() -> None:
        action = "continue" if trusts(error["requestURL"]) else "cancel"
        page.send("Security.handleCertificateError", {"eventId": error["eventId"], "action": action}, session)

    threading.Thread(target=answer, name="tiercel-trust", daemon=True).start()
