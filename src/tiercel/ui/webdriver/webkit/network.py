"""Records requests, and intercepts them."""

import base64
import re
from collections.abc import Callable
from typing import Literal, Protocol, cast

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import NeverRan, ProtocolError, UiError
from tiercel.ui.state.network import LONGEST_KEPT_BODY, Headers, Request, Response, lower_keys, origin_of
from tiercel.ui.state.pending import Pending
from tiercel.ui.state.routes import Route, phrase
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply, Then

__tracebackhide__ = True

CANCELLED = "Load request cancelled"
_TYPES = {"beacon": "ping"}
_ERRORS = {"Aborted": "Cancellation", "TimedOut": "Timeout", "AccessDenied": "AccessControl"}
_TEXTUAL = re.compile("text/|json|xml|multipart/")
_REDIRECTS = (301, 302, 303, 307, 308)


def _is_garbled(text: str, content_type: str) -> bool:
    """WebKit leaves files and blobs out of a body, and shows one that is not UTF-8 as if it were Latin-1."""
    if not text or ("multipart/" in content_type and "filename=" in text):
        return True
    return "\x7f" < max(text) <= "\xff" and not _TEXTUAL.search(content_type)


class Send(Protocol):
    """Sends a command to one page's inspector."""

    def __call__(self, method: str, params: Wire | None = None, then: Then = None) -> Reply:
        """It does not wait."""


class WebKitRequest(Request):
    """A request whose response's body is fetched on demand."""

    def __init__(self, page: Page, send: Send, frame: Frame | None, event: Wire) -> None:
        described, kind = event["request"], event.get("type", "Other").lower()
        text = described.get("postData")
        body = None if text is None else text.encode()
        super().__init__(described["method"], described["url"].partition("#")[0], described["headers"], body)
        self._page = self._owner = page
        self._traffic = page.test.traffic
        """It may end after its test."""
        self._send, self._frame, self._id = send, frame, event["requestId"]
        self._type, self._size = _TYPES.get(kind, kind), 0
        if self.method == "OPTIONS" and "access-control-request-method" in self.headers:
            self._type = "preflight"
        self._sent_headers: Headers = {}
        self._is_body_partial = text is not None and _is_garbled(text, self.headers.get("content-type", ""))

    @property
    def post_data_buffer(self) -> bytes | None:
        if self._is_body_partial:
            raise unsupported("reading a request's binary body")
        return self._body

    def _wire_headers(self, of: Literal["request", "response"]) -> dict[str, str]:
        if self.redirected_to:
            raise unsupported("reading the cookies of a redirect")
        if of == "request" and self.response:  # they come with the end of the load
            self._page.wait(lambda: self.finished, self._page.test.timeout)
        return lower_keys(self._sent_headers) if of == "request" else {}

    def _response_body(self) -> bytes:
        self._await_body()
        try:
            return decoded(
                self._page.finish(self._send("Network.getResponseBody", {"requestId": self._id})).result
            )
        except (ProtocolError, NeverRan):
            if not self._size and not self.failure:
                return b""
            raise UiError(f"The body of {self!r} is gone. Read it before the page navigates.") from None

    def _keep_body(self) -> Pending | None:
        if self._kept or self.redirected_to or self._size > LONGEST_KEPT_BODY:
            return None
        return self._send(
            "Network.getResponseBody", {"requestId": self._id}, lambda got: self._keep(decoded(got))
        )


def was_replaced(request: Request) -> bool:
    """Whether a document's request gave way to another navigation, which can happen after its response."""
    if not (response := request.response) or request.failure == CANCELLED:
        return request.cancelled
    is_page = "html" in response.headers.get("content-type", "") and response.status not in (204, 205)
    is_saved = response.headers.get("content-disposition", "").lower().startswith("attachment")
    return request.cancelled and is_page and not is_saved


def decoded(found: Wire, key: str = "body") -> bytes:
    """The bytes in a reply that has text or Base64."""
    body: str = found[key]
    return base64.b64decode(body) if found["base64Encoded"] else body.encode(errors="replace")


def respond(send: Send, id: str, status: int, headers: Headers, body: bytes) -> None:
    """Answer an intercepted request."""
    kind = headers.get("content-type", "text/plain").partition(";")[0]
    head = {"status": status, "statusText": phrase(status), "headers": dict(headers), "mimeType": kind}
    content = {"content": base64.b64encode(body).decode(), "base64Encoded": True}
    send("Network.interceptRequestWithResponse", {"requestId": id, **head, **content})


class WebKitRoute(Route):
    """A request that the inspector has paused. One that `is_bare` neither sends nor stores cookies."""

    def __init__(
        self, request: WebKitRequest, store_cookies: Callable[[str], None], *, is_bare: bool
    ) -> None:
        super().__init__(request, is_redirect=False)
        self._send, self._id = request._send, request._id
        self._store_cookies, self._is_bare = store_cookies, is_bare

    def _respond(self, status: int, headers: Headers, body: bytes) -> None:
        if status in _REDIRECTS and "location" in headers:
            raise unsupported("answering a request with a redirect")
        if (lines := headers.get("set-cookie")) and not self._is_bare:  # it never passes the browser's jar
            self._store_cookies(lines)
        respond(self._send, self._id, status, headers, body)

    def _withheld(self, cookies: frozenset[str]) -> frozenset[str]:
        """The request is paused before it gets its cookies."""
        url, frame = self._original[0], self.request._frame
        if self._is_bare:
            return cookies
        is_own = frame and frame.own and origin_of(frame.own.origin) == origin_of(url)
        if cookies and not is_own and self.request._type != "document":
            raise unsupported("fetching a routed request to another origin that has cookies")
        return frozenset()

    def _refuse(self, reason: str) -> None:
        error = {"requestId": self._id, "errorType": _ERRORS.get(reason, "General")}
        self._send("Network.interceptRequestWithError", error)

    def _forward(
        self, url: str | None, method: str | None, headers: Headers | None, body: bytes | None
    ) -> None:
        changes = {"url": url, "method": method, "headers": headers}
        changes["postData"] = None if body is None else base64.b64encode(body).decode()
        given = {name: value for name, value in changes.items() if value is not None}
        self._send("Network.interceptWithRequest", {"requestId": self._id, **given})


def response_to(request: Request, described: Wire) -> Response:
    """WebKit joins a repeated header's values with commas."""
    response = Response(request, described["status"], described["headers"], described["statusText"])
    response.from_service_worker = described.get("source") == "service-worker"
    return response


def note_metrics(request: Request, metrics: Wire) -> None:
    """What is known only when the load has ended."""
    cast(WebKitRequest, request)._sent_headers = metrics.get("requestHeaders", {})
    host, _, port = metrics.get("remoteAddress", "").rpartition(":")
    if response := request.response:
        response._protocol = metrics.get("protocol", "")
        response._address = (host, int(port)) if port.isdecimal() else None
