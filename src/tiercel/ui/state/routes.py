"""Request interception: rules that answer a page's requests instead of the server."""

import mimetypes
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from http import HTTPStatus
from json import dumps
from pathlib import Path
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.ui.errors import Interrupted, Offline, UiError, Unreachable
from tiercel.ui.state.history import History
from tiercel.ui.state.listeners import complete
from tiercel.ui.state.network import Headers, Request, Response, as_bytes, lower_keys, origin_of
from tiercel.ui.state.sockets import Sockets
from tiercel.ui.state.turns import Turn, Turns, wait_for_handlers
from tiercel.ui.text.patterns import UrlPattern, url_matches

__tracebackhide__ = True

_GRACE = 1.0
"""How long the end of a test waits for a handler that may be holding its request back on purpose."""
_OF_THE_OLD_BODY = ("content-encoding", "content-length", "transfer-encoding")
_REASONS = """
    Aborted AccessDenied AddressUnreachable BlockedByClient BlockedByResponse ConnectionAborted
    ConnectionClosed ConnectionFailed ConnectionRefused ConnectionReset Failed InternetDisconnected
    NameNotResolved TimedOut
""".split()  # noqa: SIM905


def phrase(status: int) -> str:
    """The words that follow a status code in a response."""
    return next((known.phrase for known in HTTPStatus if known == status), "Unknown")


class Route(ABC):
    """An intercepted request. It is paused until `fulfill`, `abort`, `continue_` or `fallback` is called."""

    _routes: "Routes"

    def __init__(self, request: Request, *, is_redirect: bool) -> None:
        self.request, self._is_redirect = request, is_redirect
        self._original = (request.url, request.method, request.headers, request._body)
        self._is_handled = self._is_lenient = False
        self._fetched: list[Response] = []
        """What the request's own server has answered."""
        self._rules: list[Rule] = []
        """Those that have not had their turn, the next one last."""

    def fulfill(
        self,
        *,
        status: int | None = None,
        body: str | bytes | None = None,
        json: Any = None,
        path: str | Path | None = None,
        headers: Headers | None = None,
        content_type: str | None = None,
        response: Response | None = None,
    ) -> None:
        """Respond with `body`, `json` or the file at `path`. What is not given comes from `response`."""
        sent: dict[str, str] = {}
        is_stub = self._is_lenient or response not in self._fetched
        if is_stub and (origin := self.request.headers.get("origin")):  # or another origin could not read it
            sent |= {"access-control-allow-origin": origin, "access-control-allow-credentials": "true"}
        if response and not headers:
            sent |= {key: one for key, one in response.headers.items() if key not in _OF_THE_OLD_BODY}
        if json is not None:
            body, sent["content-type"] = dumps(json), "application/json"
        elif path:
            body = Path(path).read_bytes()
            sent |= {"content-type": kind} if (kind := mimetypes.guess_type(path)[0]) else {}
        elif body is None:
            body = response.body() if response else b""
        elif not isinstance(body, str | bytes):
            raise TypeError(f"body must be text or bytes, not {type(body).__name__}. For JSON, use json=.")
        if data := as_bytes(body):
            sent["content-length"] = str(len(data))
        sent |= lower_keys(headers or {}) | ({"content-type": content_type} if content_type else {})
        status = status or (response.status if response else 200)
        self._settle(partial(self._respond, status, sent, data))
        if status >= 400 or "json" in sent.get("content-type", ""):
            self.request._keep(data)

    def abort(self, error_code: str = "failed") -> None:
        """Fail the request with a network error, such as "timedout" or "connectionrefused"."""
        reasons = {reason.lower(): reason for reason in _REASONS}
        if error_code not in reasons:
            raise ValueError(f'"{error_code}" is not one of {", ".join(reasons)}.')
        self._settle(partial(self._refuse, reasons[error_code]))

    def continue_(
        self,
        *,
        url: str | None = None,
        method: str | None = None,
        headers: Headers | None = None,
        post_data: object = None,
    ) -> None:
        """Send the request on to the server, with any of these parts replaced."""
        self._rules = []
        self.fallback(url=url, method=method, headers=headers, post_data=post_data)

    def fallback(
        self,
        *,
        url: str | None = None,
        method: str | None = None,
        headers: Headers | None = None,
        post_data: object = None,
    ) -> None:
        """Like `continue_`, but an earlier route that matches gets the request first."""
        self._check_unhandled()
        self.request._change(url, method, headers, post_data)
        self._routes.pass_on(self)

    def fetch(
        self,
        *,
        url: str | None = None,
        method: str | None = None,
        headers: Headers | None = None,
        post_data: object = None,
        max_redirects: int = 20,
        timeout: float | str | None = None,
    ) -> Response:
        """Get the server's response without giving it to the page. `fulfill(response=)` does that."""
        request = self.request._copy(url, method, headers, post_data)
        response = self._routes.fetch(self, request, timeout, max_redirects)
        if origin_of(request.url) == origin_of(self._original[0]):
            self._fetched.append(response)
        return response

    def _withheld(self, cookies: frozenset[str]) -> frozenset[str]:
        """Of the names of the cookies for its URL, those that the browser would not send with it."""
        return cookies - {
            pair.partition("=")[0].strip() for pair in self._original[2].get("cookie", "").split(";")
        }

    def _check_unhandled(self) -> None:
        if self._is_handled:
            raise UiError(f"Route is already handled: {self.request!r}. Answer each request only once.")

    def _settle(self, answer: Callable[[], None]) -> None:
        self._check_unhandled()
        answer()
        self._is_handled = True

    def _release(self) -> None:
        now = (self.request.url, self.request.method, self.request.headers, self.request._body)
        changes: list[Any] = [
            None if new == old else new for new, old in zip(now, self._original, strict=True)
        ]
        self._settle(partial(self._forward, *changes))

    @abstractmethod
    def _respond(self, status: int, headers: Headers, body: bytes) -> None: ...

    @abstractmethod
    def _refuse(self, reason: str) -> None: ...

    @abstractmethod
    def _forward(
        self, url: str | None, method: str | None, headers: Headers | None, body: bytes | None
    ) -> None: ...


Handler = Callable[[Route], object]


class Rule:
    """What `route` and `stub` return. `requests` lists the requests that it has handled."""

    def __init__(self, url: UrlPattern, handler: Handler, method: str | None, times: int | None) -> None:
        self.url, self.handler = url, handler
        self.requests: list[Request] = []
        self.page: object = None
        """The only page of the back end's that it applies to. Such rules come before the others."""
        self.sees_redirects = self.reports_errors = True
        self.turns: Turns | None = None
        """Without them, its handlers run whenever a request comes."""
        self.is_lenient = False
        """As in Playwright: a fetched response gets CORS headers, and sets its cookies at once."""
        self._method, self._times = method.upper() if method else None, times

    def matches(self, url: str, method: str) -> bool:
        """Whether it handles this request."""
        is_used_up = self._times is not None and len(self.requests) >= self._times
        if is_used_up or self._method not in (None, method):
            return False
        return bool(self.url(url)) if callable(self.url) else url_matches(self.url, url)


class Routes:
    """The rules of one test."""

    fetch: Callable[[Route, Request, float | str | None, int], Response]
    """Sends a route's request, given a timeout and the most redirects. It is set with the first rule."""

    def __init__(self, history: History | None = None) -> None:
        self.rules: list[Rule] = []
        self.is_intercepting = False
        self.errors: list[BaseException] = []
        """What the handlers raised. The test's thread raises it again."""
        self.sockets = Sockets(self._keep, history or History())
        self._running: dict[threading.Thread, tuple[Rule, Route]] = {}
        self._excused: tuple[type[Exception], ...] = (Offline,)
        """The errors that fail only the request."""
        self._choosing = threading.RLock()

    def handle(self, route: Route) -> None:
        """Pass a request to the latest rule that matches it. This never blocks."""
        rules = [one for one in self.rules if one.page in (None, route.request._owner)]
        rules = [one for one in rules if one.sees_redirects or not route._is_redirect]
        route._routes, route._rules = self, sorted(rules, key=lambda one: one.page is not None)
        try:
            self.pass_on(route)
        except Exception as error:
            self._fail(route, error)

    def pass_on(self, route: Route) -> None:
        """Give the request to the next rule that matches it, or else to the server."""
        request = route.request
        asked = request.headers.get("access-control-request-method") if request.method == "OPTIONS" else None
        with self._choosing:
            while route._rules:
                rule = route._rules.pop()
                if not (rule in self.rules and rule.matches(request.url, asked or request.method)):
                    continue
                if asked:
                    wanted = request.headers.get("access-control-request-headers", "")
                    allowed = {"access-control-allow-methods": asked, "access-control-allow-headers": wanted}
                    return route.fulfill(status=204, headers=allowed)
                rule.requests.append(request)
                # The handler is the test's code, and may block.
                job = rule, route, rule.turns and rule.turns.ask()
                thread = threading.Thread(None, self._run, "tiercel-route", job, daemon=True)
                self._running[thread], route._is_lenient = (rule, route), rule.is_lenient
                return thread.start()
        return route._release()

    def wait(self, is_meant: Callable[[Rule, Route], bool], seconds: float) -> None:
        """Wait for these handlers to return, except the one that is calling."""
        own = threading.current_thread()
        wait_for_handlers(
            lambda: not any(is_meant(*job) for by, job in self._running.copy().items() if by is not own),
            seconds,
        )

    def settle(self, seconds: float) -> None:
        """Let the handlers that are running finish. Only the first call waits."""
        if Unreachable in self._excused:
            return
        self._excused = (Unreachable, Interrupted)  # the test's servers may have stopped before its ui
        self.sockets.wait(_GRACE)
        begun = {route for _, route in self._running.copy().values()}
        self.wait(lambda _, route: route in begun, _GRACE)
        self.wait(lambda _, route: route in begun and route._is_handled, seconds)

    def close(self) -> None:
        """The context is going, so a handler can no longer expect any call on it to work."""
        self._excused = (UiError, UsageError)

    def _run(self, rule: Rule, route: Route, turn: Turn | None) -> None:
        try:
            with suppress(Interrupted), turn or nullcontext():  # the turn may never come
                try:
                    complete(rule.handler(route))
                except BaseException as error:  # pytest.fail() raises no Exception
                    self._fail(route, error if rule.reports_errors else None)
        finally:
            del self._running[threading.current_thread()]

    def _keep(self, error: BaseException, what: str) -> None:
        translated = error.__context__ if error.__suppress_context__ else None
        if not any(isinstance(one, self._excused) for one in (error, translated)):
            error.add_note(f"Raised while routing {what}")
            self.errors.append(error)

    def _fail(self, route: Route, error: BaseException | None) -> None:
        if error:
            self._keep(error, f"{route.request.method} {route.request.url}")
        if not route._is_handled:
            route.abort("internetdisconnected" if isinstance(error, Offline) else "failed")
