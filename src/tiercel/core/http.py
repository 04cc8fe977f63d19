"""HTTP clients that never send loopback traffic through a proxy."""

import ipaddress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tiercel.core.errors import Unproven
from tiercel.core.files import shown

if TYPE_CHECKING:
    import ssl

    import httpx2


def is_loopback(url: str) -> bool:
    """Whether the URL's host is this machine, by a loopback address or a localhost name."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def client(
    base_url: str, *, timeout: float = 30, ca: str = "", insecure: bool = False, **options: Any
) -> "httpx2.Client":
    """An HTTP client. `ca` is a PEM file to trust, and `insecure` turns verification off."""
    import httpx2

    if ca or insecure:
        options["verify"] = not insecure and trusting(ca)
    return httpx2.Client(base_url=base_url, timeout=timeout, trust_env=not is_loopback(base_url), **options)


def trusting(ca: str) -> "ssl.SSLContext":
    """TLS settings that trust the certificates in this file, and no others."""
    import ssl

    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise Unproven(f"{shown(ca)}: cannot be read as PEM certificates: {error.strerror}.") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # self-signed ones rarely have the extensions it demands
    return context
