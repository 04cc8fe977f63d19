"""The rules of cookies, for protocols that know them only by domain and path. There is no I/O here."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from tiercel.ui.backend.page import Cookie


def read_cookie(line: str, url: str) -> Cookie:
    """The cookie that a Set-Cookie header from this URL sets."""
    from http.cookiejar import http2time  # type: ignore[attr-defined]

    (name, _, value), *rest = (part.partition("=") for part in line.split(";"))
    given = {key.strip().lower(): one.strip() for key, _, one in rest}
    expires, address, path = http2time(given.get("expires", "")), urlsplit(url), given.get("path", "")
    with suppress(KeyError, ValueError):
        expires = time.time() + int(given["max-age"])
    same_site: Any = given.get("samesite", "").title()
    return Cookie(
        name.strip(),
        value.strip(),
        domain=f".{given['domain'].lstrip('.').lower()}" if given.get("domain") else address.hostname,
        path=path if path.startswith("/") else address.path.rpartition("/")[0] or "/",
        expires=None if expires is None else max(expires, 1),
        http_only="httponly" in given,
        secure="secure" in given,
        same_site=same_site if same_site in ("Strict", "Lax", "None") else None,
    )


def scoped(cookie: Cookie) -> Cookie:
    """The cookie with the domain, the path and the security that its `url` stands for."""
    if cookie.domain:
        return cookie
    parts = urlsplit(cookie.url or "")
    path = cookie.path or parts.path.rpartition("/")[0] or "/"
    secure = parts.scheme == "https" if cookie.secure is None else cookie.secure
    return replace(cookie, url=None, domain=parts.hostname or "", path=path, secure=secure)


def is_sent_to(cookie: Cookie, url: str) -> bool:
    """Whether a request for the URL would have it. A leading dot in its domain takes in subdomains."""
    parts, domain, folder = urlsplit(url), cookie.domain or "", cookie.path or "/"
    host, path = parts.hostname or "", parts.path or "/"
    is_local = host in ("127.0.0.1", "::1") or f".{host}".endswith(".localhost")
    return (
        (f".{host}".endswith(domain) if domain.startswith(".") else host == domain)
        and (path == folder or path.startswith(folder.removesuffix("/") + "/"))
        and (not cookie.secure or is_local or parts.scheme in ("https", "wss"))
    )
