"""Converts cookies to and from the protocol."""

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.cookies import scoped
from tiercel.ui.backend.page import Cookie
from tiercel.ui.bidi.connection import decoded, text
from tiercel.ui.wire import Wire


def read(found: Wire) -> Cookie:
    """A session cookie expires at -1."""
    return Cookie(
        found["name"],
        decoded(found["value"]).decode(errors="replace"),
        domain=found["domain"],
        path=found["path"],
        expires=found.get("expiry", -1),
        http_only=found["httpOnly"],
        secure=found["secure"],
        same_site=None if found["sameSite"] == "default" else found["sameSite"].capitalize(),
    )


def written(cookie: Cookie) -> Wire:
    """The parameter of `storage.setCookie`."""
    if cookie.partition_key:
        raise unsupported("setting partitioned cookies")
    cookie = scoped(cookie)
    fields = {
        "name": cookie.name,
        "value": text(cookie.value),
        "domain": cookie.domain,
        "path": cookie.path,
        "httpOnly": cookie.http_only,
        "secure": cookie.secure,
        "sameSite": cookie.same_site and cookie.same_site.lower(),
        "expiry": None if cookie.expires is None else int(cookie.expires),
    }
    return {name: value for name, value in fields.items() if value is not None}
