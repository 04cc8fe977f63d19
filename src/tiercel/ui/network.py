"""The requests that a page makes, and their responses."""

import base64
import json
from collections import deque
from typing import TYPE_CHECKING, Any

from tiercel.ui.connection import Wire
from tiercel.ui.cuts import shorten
from tiercel.ui.errors import CdpError, UiError, UiTimeout
from tiercel.ui.patterns import UrlPattern, url_matches

if TYPE_CHECKING:
    from tiercel.ui.page import Page

__tracebackhide__ = True

_KEPT = 5000


def _lower_keys(headers: Wire) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


class Request:
    def __init__(self, page: "Page", session: str, id: str, described: Wire, resource_type: str) -> None:
        self.url: str = described["url"]
        self.method: str = described["method"]
        self.headers = _lower_keys(described["headers"])
        self.resource_type = resource_type.lower()
        self.response: Response | None = None
        self.failure: str | None = None
        self.finished = False
        self._page, self._session, self._id = page, session, id
        self._post_data: str | None = described.get("postData")
        self._has_post_data = described.get("hasPostData", False)

    def __repr__(self) -> str:
        outcome = self.failure or (self.response.status if self.response else "no answer yet")
        return f"{self.method} {shorten(self.url, 300)} ({outcome})"

    @property
    def status(self) -> int | None:
        return self.response.status if self.response else None

    @property
    def post_data(self) -> str | None:
        if self._post_data is None and self._has_post_data:
            found = self._ask("Network.getRequestPostData")
            data = found["postData"]  # what is not UTF-8 has a character for each byte, as in the event
            self._post_data = base64.b64decode(data).decode("latin-1") if found.get("base64Encoded") else data
        return self._post_data

    @property
    def post_data_json(self) -> Any:
        return json.loads(self.post_data or "null")

    def _ask(self, method: str) -> Wire:
        try:
            return self._page.call(method, {"requestId": self._id}, self._session)
        except CdpError:
            raise UiError(
                f"The browser has no body for {self!r}. Read it before the page navigates."
            ) from None


class Response:
    def __init__(self, request: Request, described: Wire) -> None:
        self.request = request
        self.url = request.url
        self.status: int = described["status"]
        self.ok = 200 <= self.status < 300
        self.headers = _lower_keys(described["headers"])

    def __repr__(self) -> str:
        return repr(self.request)

    def body(self) -> bytes:
        request = self.request
        if not request._page.wait(lambda: request.finished, request._page.visit.navigation_timeout):
            raise UiTimeout(f"The body of {self!r} has not ended.")
        found = request._ask("Network.getResponseBody")
        return base64.b64decode(found["body"]) if found["base64Encoded"] else found["body"].encode()

    def text(self) -> str:
        return self.body().decode("utf-8", "replace")

    def json(self) -> Any:
        return json.loads(self.body())


def fits(pattern: UrlPattern, method: str | None, one: Request | Response) -> bool:
    request = one.request if isinstance(one, Response) else one
    if method and request.method != method.upper():
        return False
    return bool(pattern(one)) if callable(pattern) else url_matches(pattern, one.url)


class Traffic:
    def __init__(self) -> None:
        self.requests: deque[Request] = deque(maxlen=_KEPT)
        self.responses: deque[Response] = deque(maxlen=_KEPT)
        self.matched: set[Request | Response] = set()
        """Those that a wait has already taken."""
        self._running: dict[str, Request] = {}

    @property
    def unanswered(self) -> list[Request]:
        return [request for request in self._running.copy().values() if not request.response]

    def document(self, loader: str) -> Response | None:
        """A document's request has the id of its load."""
        return next((one for one in reversed(self.responses.copy()) if one.request._id == loader), None)

    def handle(self, page: "Page", session: str, method: str, params: Wire) -> None:
        id = params.get("requestId", "")
        request = self._running.get(id)
        if method == "Network.requestWillBeSent":
            if request and "redirectResponse" in params:
                self._answered(request, params["redirectResponse"])
                request.finished = True
            if not params["request"]["url"].startswith("data:"):
                self._running[id] = Request(page, session, id, params["request"], params.get("type", "Other"))
                self.requests.append(self._running[id])
        elif request and method == "Network.responseReceived":
            self._answered(request, params["response"])
        elif request and method in ("Network.loadingFinished", "Network.loadingFailed"):
            request.failure, request.finished, request._session = params.get("errorText"), True, session
            del self._running[id]

    def _answered(self, request: Request, described: Wire) -> None:
        request.response = Response(request, described)
        self.responses.append(request.response)
