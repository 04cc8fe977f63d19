"""HTTP clients that never send loopback traffic through a proxy."""

import ipaddress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

if TYPE_CHECKING:
    import httpx2


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def client(base_url: str, *, timeout: float = 30, **options: Any) -> "httpx2.Client":
    import httpx2

    return httpx2.Client(base_url=base_url, timeout=timeout, trust_env=not is_loopback(base_url), **options)
