"""The requests that a page makes, and their responses."""

import json
from collections import deque
from collections.abc import Mapping
from time import monotonic
from typing import Any, Literal
from urllib.parse import urlsplit

from tiercel.core.errors import Unproven
from tiercel.core.text import shorten
from tiercel.ui.errors import UiError, UiTimeout
from tiercel.ui.state.pending import Pending

__tracebackhide__ = True

KEPT = 5000
LONGEST_KEPT_BODY = 256 * 1024

Headers = Mapping[str, str]


def lower_keys(headers: Headers) -> dict[str, str]:
    """The headers with their names in lower case, without those that are None."""
    return {name.lower(): str(value) for name, value in headers.items() if value is not None}


def origin_of(url: str) -> tuple[str, str]:
    """The scheme, and the host with its port."""
    return urlsplit(url.lower())[:2]


def as_bytes(body: object) -> bytes:
    """Text as UTF-8, and anything else but bytes as JSON."""
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()


class Request:
    """An HTTP request. Header names are in lower case, and `failure` is the browser's error, if any."""

    def __init__(self, method: str, url: str, headers: Headers, body: bytes | None = None) -> None:
        self.method, self.url, self.headers = method, url, lower_keys(headers)
        self.response: Response | None = None
        self.failure: str | None = None
        self.finished = self.cancelled = False
        self.redirected_from: Request | None = None
        self.redirected_to: Request | None = None
        self._body, self._type, self._received = body, "other", b""
        self._is_body_partial = False
        self._began, self._blocked = monotonic(), ""
        self._ended: float | None = None
        self._kept: bytes | None = None
        """The start of the response's body, if a trace may need it."""
        self._page: Any = None
        self._frame: Any = None
        """The back end's page and frame that made it."""
        self._owner: object = None
        """The page whose routes and listeners get it. A service worker's requests are only the context's."""

    def __repr__(self) -> str:
        return f"{self.method} {shorten(self.url, 300)} ({self.failure or self.status or 'no response yet'})"

    @property
    def status(self) -> int | None:
        """The response's status code, or None if there is no response."""
        return self.response.status if self.response else None

    @property
    def resource_type(self) -> str:
        """What the page wants it for, such as "document", "image" or "fetch"."""
        return self._type

    @property
    def post_data_buffer(self) -> bytes | None:
        """The request body, if it has one."""
        return self._body

    @property
    def post_data(self) -> str | None:
        """The request body as text. One that is not UTF-8 gets a character for each byte."""
        body = self.post_data_buffer
        try:
            return None if body is None else body.decode()
        except UnicodeDecodeError as error:
            return error.object.decode("latin-1")

    @property
    def post_data_json(self) -> Any:
        """The request body, parsed as JSON."""
        return json.loads(self.post_data or "null")

    def all_headers(self) -> dict[str, str]:
        """The headers as they were sent. Unlike `headers`, they include cookies."""
        return self.headers | self._wire_headers("request")

    def _wire_headers(self, of: Literal["request", "response"]) -> dict[str, str]:
        return {}

    def _response_body(self) -> bytes:
        return self._received

    def _keep(self, body: bytes) -> None:
        self._kept = body[:LONGEST_KEPT_BODY]

    def _keep_body(self) -> Pending | None:
        """Start fetching the response's body for a trace, if the browser still has it."""
        return None

    def _is_telling(self) -> bool:
        """Whether its response's body may explain a failure. GraphQL reports errors with status 200."""
        if (self.status or 0) >= 400:
            return self._type not in ("image", "other", "font")
        return self.method == "POST" and "graphql" in self.url.lower()

    def _await_body(self) -> None:
        if self.redirected_to:  # or the browser would give the body of the last hop
            raise UiError(f"{self!r} was redirected, so it has no body.")
        if not self._page.wait(lambda: self.finished, self._page.test.navigation_timeout):
            raise UiTimeout(f"The body of {self!r} has not finished loading.")

    def _emit(self, event: str, value: object) -> None:
        if self._type != "preflight":  # the browser's own, which a wait for the real request must not take
            self._page.test.listeners.emit(event, value, self._owner)

    def _copy(self, url: str | None, method: str | None, headers: Headers | None, body: object) -> "Request":
        """One to send again, with any of these parts replaced."""
        if self._is_body_partial and body is None:
            raise Unproven(f"Cannot fetch {self!r}: the browser does not reveal the file in its body.")
        copy = Request(self.method, self.url, self.headers, self.post_data_buffer)
        copy._change(url, method, headers, body)
        return copy

    def _change(self, url: str | None, method: str | None, headers: Headers | None, body: object) -> None:
        self.url, self.method = url or self.url, (method or self.method).upper()
        if headers is not None:
            self.headers = lower_keys(headers)
        if body is not None:
            self._body, self._is_body_partial = as_bytes(body), False


class Response:
    """An HTTP response. `ok` is true for a 2xx status. A repeated header has a line for each value."""

    def __init__(self, request: Request, status: int, headers: Headers, status_text: str = "") -> None:
        self.request, self.url, self.headers = request, request.url, lower_keys(headers)
        self.status, self.status_text, self.ok = status, status_text, 200 <= status < 300
        self.from_service_worker = False
        self._address: tuple[str, int] | None = None
        self._protocol = "http/1.1"
        self._security: dict[str, object] | None = None
        self._names = {name.lower(): name for name in headers}

    def __repr__(self) -> str:
        return repr(self.request)

    def all_headers(self) -> dict[str, str]:
        """The headers as they were received. Unlike `headers`, they include cookies."""
        return self.headers | self.request._wire_headers("response")

    def body(self) -> bytes:
        """Wait for the whole body, and return it. Read it before the page navigates away."""
        return self.request._response_body()

    def text(self) -> str:
        """The body, decoded as UTF-8."""
        return self.body().decode("utf-8", "replace")

    def json(self) -> Any:
        """The body, parsed as JSON."""
        return json.loads(self.body())


class Traffic:
    """The latest requests and responses of one test."""

    def __init__(self) -> None:
        self.requests: deque[Request] = deque(maxlen=KEPT)
        self.responses: deque[Response] = deque(maxlen=KEPT)
        self.own: deque[Request] = deque(maxlen=KEPT)
        """Those that the test itself sent with the context's cookies."""
        self.matched: set[Request | Response] = set()
        """Those that a wait has already returned."""
        self.in_flight: dict[object, Request] = {}
        """The keys are the back end's."""
        self.early: dict[object, Any] = {}
        """What the back end has learned about requests that it may not have recorded yet."""
        self.extra_headers: dict[str, str] | None = None
        """Those that the test has set, in place of the configured ones."""
        self.is_offline: bool | None = None
        """What the test has set, in place of the configured state."""

    def announce(self, key: object, request: Request, earlier: Request | None) -> None:
        """Record a page's request, which follows `earlier` if that was redirected."""
        self.in_flight[key] = request
        if earlier and earlier.finished:
            earlier.redirected_to, request.redirected_from = request, earlier
        self.requests.append(request)
        request._emit("request", request)

    def answer(self, response: Response) -> None:
        """Record the head of a response."""
        response.request.response = response
        self.responses.append(response)
        response.request._emit("response", response)

    def finish(self, key: object, failure: str | None, *, cancelled: bool = False) -> None:
        """Record the end of the request that was announced with this key."""
        request = self.in_flight.pop(key)
        request.failure, request.cancelled, request.finished = failure, cancelled, True
        request._ended = monotonic()
        request._emit("requestfailed" if failure else "requestfinished", request)

    def everything(self) -> list[Request]:
        """The page's requests and the test's, in order."""
        return sorted([*self.requests.copy(), *self.own.copy()], key=lambda one: one._began)

    @property
    def unanswered(self) -> list[Request]:
        """The requests that are still waiting for a response."""
        return [request for request in self.in_flight.copy().values() if not request.response]
