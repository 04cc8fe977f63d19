"""Sends HTTP requests from Python, with the cookies and settings of a browser's context."""

import base64
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from tiercel.core import http
from tiercel.core.waiting import Deadline
from tiercel.ui.automation.window import Window
from tiercel.ui.backend.cookies import read_cookie
from tiercel.ui.backend.page import Cookie
from tiercel.ui.errors import ProtocolError, UiError, UiTimeout, Unreachable
from tiercel.ui.state.network import Headers, Request, Response, lower_keys, origin_of
from tiercel.ui.state.turns import waiting

if TYPE_CHECKING:
    import httpx2

__tracebackhide__ = True

_REDIRECTS = (301, 302, 303, 307, 308)


class Jar(Protocol):
    """Where cookies are kept. A page is one."""

    def cookies(self, urls: Sequence[str] | None) -> list[Cookie]: ...
    def set_cookies(self, cookies: Sequence[Cookie]) -> None: ...


def is_within(url: str, domain: str) -> bool:
    """Whether a cookie's domain covers the URL's host. With a leading dot, it covers subdomains."""
    host = urlsplit(url).hostname or ""
    return f".{host}".endswith(domain) if domain.startswith(".") else host == domain


class Client(Struct, frozen=True):
    """`login` gives the name and password for a URL, and `trusts` waives the check of its certificate."""

    jar: Callable[[], Jar]
    headers: Headers
    login: Callable[[str], tuple[str, str] | None]
    trusts: Callable[[str], bool]
    awaits_challenge: bool = True
    withheld: frozenset[str] = frozenset()
    """The names of the cookies not to send."""
    keeps_last_cookies: bool = True
    """Whether to store the cookies of the last response. Those of a redirect are always stored."""
    note: Callable[[Request], None] = lambda request: None
    """Gets a record of each exchange, for a trace."""

    @classmethod
    def of(cls, window: Window) -> "Client":
        """One that acts as the user of this window."""
        test, settings = window.test, window.test.settings

        def jar() -> Jar:
            pages = [] if test.over else [page for page in window.target.pages() if not page.is_gone]
            return pages[0] if pages else window.page()

        headers = {"user-agent": settings.user_agent} if settings.user_agent else {}
        extra = (
            settings.extra_http_headers if test.traffic.extra_headers is None else test.traffic.extra_headers
        )
        return cls(jar, headers | lower_keys(extra), test.credentials_for, test.trusts or (lambda _: False))

    def send(self, request: Request, seconds: float, max_redirects: int) -> Response:
        """Send a request, and follow redirects. With `max_redirects=0`, a redirect is the response."""
        deadline, first = Deadline(seconds), request
        request.headers = lower_keys(self.headers) | request.headers
        for _ in range(max_redirects + 1):
            login = self.login(request.url)
            response = self._exchange(request, deadline) if self.awaits_challenge or not login else None
            if not response or (login and response.status == 401 and "www-authenticate" in response.headers):
                if response:
                    self._store_cookies(response)
                token = base64.b64encode(":".join(login or ()).encode()).decode()
                request.headers["authorization"] = f"Basic {token}"
                response = self._exchange(request, deadline)
            if not (max_redirects and response.status in _REDIRECTS and "location" in response.headers):
                if self.keeps_last_cookies:
                    self._store_cookies(response)
                return response
            self._store_cookies(response)
            request = _redirected(response)
        raise UiError(f"Max redirect count exceeded: {first!r} led to more than {max_redirects} redirects.")

    def _exchange(self, request: Request, deadline: Deadline) -> Response:
        self.note(record := Request(request.method, request.url, request.headers, request._body))
        try:
            response = self._transfer(request, deadline)
            record.response = Response(record, response.status, response.headers)
            if response.status >= 400 or "json" in response.headers.get("content-type", ""):
                record._keep(request._received)
            return response
        except UiError as error:
            record.failure = str(error)
            raise
        finally:
            record._ended = time.monotonic()

    def _transfer(self, request: Request, deadline: Deadline) -> Response:
        import httpx2

        url = request.url
        sent = {key: one for key, one in request.headers.items() if key != "content-length"}
        cookies = [] if "cookie" in sent else self.jar().cookies([url])
        if pairs := [f"{one.name}={one.value}" for one in cookies if one.name not in self.withheld]:
            sent["cookie"] = "; ".join(pairs)
        try:
            insecure = not url.startswith("https:") or self.trusts(url)  # which saves loading certificates
            with http.client(url, timeout=max(deadline.remaining, 0.001), insecure=insecure) as client:
                raw = {key.encode(): one.encode() for key, one in sent.items()}
                with (
                    waiting(),
                    client.stream(request.method, url, headers=raw, content=request._body) as answer,
                ):
                    request._received = _read_body(answer, deadline)
        except httpx2.TimeoutException:
            raise UiTimeout(f"{request!r} did not finish within {deadline}.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unreachable(f"Could not fetch {request.method} {url}: {error}") from None
        names = (name.decode() for name, _ in answer.headers.raw)
        headers = {name: "\n".join(answer.headers.get_list(name)) for name in names}
        request.response = Response(request, answer.status_code, headers, answer.reason_phrase)
        request.finished = True
        return request.response

    def _store_cookies(self, response: Response) -> None:
        for line in filter(None, response.headers.get("set-cookie", "").split("\n")):
            if is_within(response.url, (cookie := read_cookie(line, response.url)).domain or ""):
                with suppress(ProtocolError):  # one that the browser would not have taken from the server
                    self.jar().set_cookies([cookie])


def _read_body(answer: "httpx2.Response", deadline: Deadline) -> bytes:
    """The client's timeout is for each read, so an endless stream would never reach it."""
    body = bytearray()
    for chunk in answer.iter_bytes():
        body += chunk
        if deadline.expired:
            raise UiTimeout(f"The response from {answer.url} did not end within {deadline}.")
    return bytes(body)


def _redirected(response: Response) -> Request:
    old, url = response.request, urljoin(response.url, response.headers["location"])
    dropped = ["cookie", "host", *(["authorization"] if origin_of(url) != origin_of(old.url) else [])]
    becomes_get = (
        old.method != "HEAD" if response.status == 303 else response.status < 303 and old.method == "POST"
    )
    headers = {key: one for key, one in old.headers.items() if key not in dropped}
    if becomes_get:
        return Request(
            "GET", url, {key: one for key, one in headers.items() if not key.startswith("content-")}
        )
    return Request(old.method, url, headers, old._body)
