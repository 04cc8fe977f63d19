"""The requests that a page makes, and their responses."""

import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from typing import Any

from tiercel.core.text import shorten

__tracebackhide__ = True

_KEPT = 5000


def _lower_keys(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


class Request(ABC):
    """An HTTP request. Header names are in lower case, and `failure` is the browser's error, if any."""

    def __init__(self, method: str, url: str, headers: Mapping[str, str], resource_type: str) -> None:
        self.method, self.url, self.headers = method, url, _lower_keys(headers)
        self.resource_type = resource_type.lower()
        self.response: Response | None = None
        self.failure: str | None = None
        self.finished = self.cancelled = False

    def __repr__(self) -> str:
        return f"{self.method} {shorten(self.url, 300)} ({self.failure or self.status or 'no response yet'})"

    @property
    def status(self) -> int | None:
        """The response's status code, or None if there is no response."""
        return self.response.status if self.response else None

    @property
    @abstractmethod
    def post_data(self) -> str | None:
        """The request body, if it has one."""

    @property
    def post_data_json(self) -> Any:
        """The request body, parsed as JSON."""
        return json.loads(self.post_data or "null")

    @abstractmethod
    def _response_body(self) -> bytes: ...


class Response:
    """An HTTP response. `ok` is true for a 2xx status."""

    def __init__(self, request: Request, status: int, headers: Mapping[str, str]) -> None:
        self.request, self.url, self.headers = request, request.url, _lower_keys(headers)
        self.status, self.ok = status, 200 <= status < 300

    def __repr__(self) -> str:
        return repr(self.request)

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
        self.requests: deque[Request] = deque(maxlen=_KEPT)
        self.responses: deque[Response] = deque(maxlen=_KEPT)
        self.matched: set[Request | Response] = set()
        """Those that a wait has already returned."""
        self.in_flight: dict[object, Request] = {}
        """The keys are the back end's."""

    @property
    def unanswered(self) -> list[Request]:
        """The requests that are still waiting for a response."""
        return [request for request in self.in_flight.copy().values() if not request.response]

    def add_response(self, request: Request, status: int, headers: Mapping[str, str]) -> None:
        """Record the response to a request."""
        request.response = Response(request, status, headers)
        self.responses.append(request.response)
