"""Answers a page's requests in the server's place."""

import base64
import json as json_module
import mimetypes
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiercel.ui.connection import Wire
from tiercel.ui.network import Request
from tiercel.ui.patterns import UrlPattern, url_matches

if TYPE_CHECKING:
    from tiercel.ui.page import Page

_REASONS = (
    *("Failed", "Aborted", "TimedOut", "AccessDenied", "BlockedByClient", "NameNotResolved"),
    *("ConnectionRefused", "ConnectionReset", "InternetDisconnected"),
)


def _entries(headers: Mapping[str, str]) -> list[Wire]:
    return [{"name": name, "value": str(value)} for name, value in headers.items()]


def _encoded(body: str | bytes) -> str:
    return base64.b64encode(body.encode() if isinstance(body, str) else body).decode()


class Route:
    """A request that waits for one of `fulfill`, `abort` and `continue_`."""

    def __init__(self, page: "Page", session: str, paused: Wire) -> None:
        self.request = Request(
            page, session, paused.get("networkId", ""), paused["request"], paused["resourceType"]
        )
        self._page, self._session, self._id = page, session, paused["requestId"]

    def _send(self, method: str, /, **params: Any) -> None:
        given = {name: value for name, value in params.items() if value is not None}
        self._page.send(method, {"requestId": self._id, **given}, self._session)

    def fulfill(
        self,
        *,
        status: int = 200,
        body: str | bytes = "",
        json: Any = None,
        path: str | Path | None = None,
        headers: Mapping[str, str] | None = None,
        content_type: str | None = None,
    ) -> None:
        kind = None
        if json is not None:
            body, kind = json_module.dumps(json), "application/json"
        elif path:
            body, kind = Path(path).read_bytes(), mimetypes.guess_type(path)[0]
        sent = {"content-type": kind} if (kind := content_type or kind) else {}
        if origin := self.request.headers.get("origin"):  # a stub for another origin must be readable
            sent |= {"access-control-allow-origin": origin, "access-control-allow-credentials": "true"}
        sent |= {name.lower(): value for name, value in (headers or {}).items()}
        phrase = next((known.phrase for known in HTTPStatus if known == status), "Unknown")
        self._send(
            "Fetch.fulfillRequest",
            responseCode=status,
            responsePhrase=phrase,
            responseHeaders=_entries(sent),
            body=_encoded(body),
        )

    def abort(self, error_code: str = "failed") -> None:
        reasons = {reason.lower(): reason for reason in _REASONS}
        if error_code not in reasons:
            raise ValueError(f'"{error_code}" is not one of {", ".join(reasons)}.')
        self._send("Fetch.failRequest", errorReason=reasons[error_code])

    def continue_(
        self,
        *,
        url: str | None = None,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        post_data: str | bytes | None = None,
    ) -> None:
        self._send(
            "Fetch.continueRequest",
            url=url,
            method=method,
            headers=None if headers is None else _entries(headers),
            postData=None if post_data is None else _encoded(post_data),
        )


class Rule:
    def __init__(
        self, url: UrlPattern, handler: Callable[[Route], object], method: str | None, times: int | None
    ) -> None:
        self.url = url
        self.handler = handler
        self.requests: list[Request] = []
        """Those that it has handled."""
        self._method = method.upper() if method else None
        self._times = times

    def takes(self, url: str, method: str) -> bool:
        if self._method not in (None, method) or (
            self._times is not None and len(self.requests) >= self._times
        ):
            return False
        return bool(self.url(url)) if callable(self.url) else url_matches(self.url, url)


class Routes:
    def __init__(self) -> None:
        self.rules: list[Rule] = []
        self.errors: list[BaseException] = []
        """What the handlers raised. The test's thread raises it again."""

    def handle(self, page: "Page", session: str, paused: Wire) -> None:
        route = Route(page, session, paused)
        request = route.request
        asked = request.headers.get("access-control-request-method") if request.method == "OPTIONS" else None
        try:
            rule = next(
                (one for one in reversed(self.rules) if one.takes(request.url, asked or request.method)), None
            )
        except Exception as error:
            self._fail(route, error)
            return
        if not rule:
            route.continue_()
        elif asked:
            wanted = request.headers.get("access-control-request-headers", "")
            route.fulfill(
                status=204,
                headers={"access-control-allow-methods": asked, "access-control-allow-headers": wanted},
            )
        else:
            rule.requests.append(request)
            # The handler is the test's code, and may wait.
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
