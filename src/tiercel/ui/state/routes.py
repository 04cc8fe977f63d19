"""Request interception: rules that answer a page's requests instead of the server."""

import json as json_module
import mimetypes
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tiercel.ui.state.network import Request
from tiercel.ui.text.patterns import UrlPattern, url_matches

Headers = Mapping[str, str]


class Route(ABC):
    """An intercepted request, which is paused until `fulfill`, `abort` or `continue_` is called."""

    request: Request

    def fulfill(
        self,
        *,
        status: int = 200,
        body: str | bytes = "",
        json: Any = None,
        path: str | Path | None = None,
        headers: Headers | None = None,
        content_type: str | None = None,
    ) -> None:
        """Respond with `body`, with `json`, or with the file at `path`."""
        kind = None
        if json is not None:
            body, kind = json_module.dumps(json), "application/json"
        elif path:
            body, kind = Path(path).read_bytes(), mimetypes.guess_type(path)[0]
        sent = {"content-type": kind} if (kind := content_type or kind) else {}
        if origin := self.request.headers.get("origin"):  # a stub for another origin must be readable
            sent |= {"access-control-allow-origin": origin, "access-control-allow-credentials": "true"}
        self._respond(status, sent | {name.lower(): value for name, value in (headers or {}).items()}, body)

    @abstractmethod
    def _respond(self, status: int, headers: Headers, body: str | bytes) -> None: ...

    @abstractmethod
    def abort(self, error_code: str = "failed") -> None:
        """Fail the request with a network error, such as "timedout" or "connectionrefused"."""

    def continue_(
        self,
        *,
        url: str | None = None,
        method: str | None = None,
        headers: Headers | None = None,
        post_data: str | bytes | None = None,
    ) -> None:
        """Send the request on to the server, with any of these parts replaced."""
        self._forward(url, method, headers, post_data)

    @abstractmethod
    def _forward(
        self, url: str | None, method: str | None, headers: Headers | None, body: str | bytes | None
    ) -> None: ...


Handler = Callable[[Route], object]


class Rule:
    """What `route` and `stub` return. `requests` lists the requests that it has handled."""

    def __init__(self, url: UrlPattern, handler: Handler, method: str | None, times: int | None) -> None:
        self.url, self.handler = url, handler
        self.requests: list[Request] = []
        self._method, self._times = method.upper() if method else None, times

    def matches(self, url: str, method: str) -> bool:
        """Whether it handles this request."""
        is_used_up = self._times is not None and len(self.requests) >= self._times
        if is_used_up or self._method not in (None, method):
            return False
        return bool(self.url(url)) if callable(self.url) else url_matches(self.url, url)


class Routes:
    """The rules of one test."""

    def __init__(self) -> None:
        self.rules: list[Rule] = []
        self.is_intercepting = False
        self.errors: list[BaseException] = []
        """What the handlers raised. The test's thread raises it again."""

    def handle(self, route: Route) -> None:
        """Pass a request to the latest rule that matches it. This never blocks."""
        request = route.request
        asked = request.headers.get("access-control-request-method") if request.method == "OPTIONS" else None
        try:
            rules = (one for one in reversed(self.rules) if one.matches(request.url, asked or request.method))
            rule = next(rules, None)
        except Exception as error:
            self._fail(route, error)
            return
        if not rule:
            route.continue_()
        elif asked:
            wanted = request.headers.get("access-control-request-headers", "")
            allowed = {"access-control-allow-methods": asked, "access-control-allow-headers": wanted}
            route.fulfill(status=204, headers=allowed)
        else:
            rule.requests.append(request)
            # The handler is the test's code, and may block.
            threading.Thread(target=self._run, args=(rule, route), name="tiercel-route", daemon=True).start()

    def _run(self, rule: Rule, route: Route) -> None:
        try:
            rule.handler(route)
        except BaseException as error:  # pytest.fail() raises no Exception
            self._fail(route, error)

    def _fail(self, route: Route, error: BaseException) -> None:
        error.add_note(f"Raised while routing {route.request.method} {route.request.url}")
        self.errors.append(error)
        route.abort()
