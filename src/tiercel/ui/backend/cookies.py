"""The rules of cookies, for protocols that know them only by domain and path. There is no I/O here."""

from urllib.parse import urlsplit

from msgspec.structs import replace

from tiercel.ui.backend.page import Cookie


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
