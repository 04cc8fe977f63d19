"""Decides on certificates that the browser does not trust."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup


def _place(url: str) -> tuple[str | None, int]:
    parts = urlsplit(url)
    return parts.hostname, parts.port or 443


def is_trusted(services: "ServiceGroup", url: str) -> bool:
    """Whether the URL belongs to a running service that is `insecure`, or whose `ca` verifies it."""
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
