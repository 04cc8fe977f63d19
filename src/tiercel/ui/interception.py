"""The test's side of the network: stubs, and waiting for requests."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tiercel.core.waiting import Deadline, show_duration
from tiercel.ui.awaited import Awaited
from tiercel.ui.errors import UiTimeout
from tiercel.ui.network import Request, Response, fits
from tiercel.ui.patterns import UrlPattern, check_url, show
from tiercel.ui.routes import Route, Rule
from tiercel.ui.scope import Scope
from tiercel.ui.visit import EVERYTHING, Override, Timeout

__tracebackhide__ = True

Message = TypeVar("Message", Request, Response)


def _everywhere(method: str, params: dict[str, Any], undo: str, undone: dict[str, Any]) -> Override:
    return Override(method, params, EVERYTHING, Override(undo, undone, EVERYTHING))


_INTERCEPT = _everywhere("Fetch.enable", {"patterns": [{"urlPattern": "*"}]}, "Fetch.disable", {})
# What comes from the cache is never intercepted.
_NO_CACHE = _everywhere(
    "Network.setCacheDisabled", {"cacheDisabled": True}, "Network.setCacheDisabled", {"cacheDisabled": False}
)


class NetworkCalls(Scope):
    """A URL is a glob such as "**/api/*", a path such as "/api/items", a compiled pattern, or a function."""

    def route(
        self,
        url: UrlPattern,
        handler: Callable[[Route], object],
        *,
        method: str | None = None,
        times: int | None = None,
    ) -> Rule:
        """Give matching requests to `handler`, on a thread of its own. The latest rule wins."""
        check_url(url)
        visit, rule = self._window.visit, Rule(url, handler, method, times)
        visit.routes.rules = [*visit.routes.rules, rule]
        if "intercept" not in visit.overrides:
            self._window.override("cache", _NO_CACHE)
            self._window.override("intercept", _INTERCEPT)
        return rule

    def stub(
        self, url: UrlPattern, *, method: str | None = None, times: int | None = None, **response: Any
    ) -> Rule:
        """Answer matching requests with `response`: status, json, body, path, headers, content_type."""
        inspect.signature(Route.fulfill).bind(None, **response)  # a mistake shows now, not at some request
        return self.route(url, lambda route: route.fulfill(**response), method=method, times=times)

    def unroute(self, url: UrlPattern) -> None:
        routes = self._window.visit.routes
        routes.rules = [rule for rule in routes.rules if rule.url != url]

    def set_extra_http_headers(self, headers: dict[str, str]) -> None:
        method = "Network.setExtraHTTPHeaders"
        self._window.override("headers", _everywhere(method, {"headers": headers}, method, {"headers": {}}))

    @property
    def requests(self) -> list[Request]:
        return list(self._window.visit.traffic.requests.copy())

    def _await_message(
        self,
        log: Callable[[], list[Message]],
        what: str,
        url: UrlPattern,
        method: str | None,
        timeout: Timeout,
        passed: set[Message],
    ) -> Message:
        check_url(url)
        visit = self._window.visit
        seconds, matched = visit.seconds(timeout), visit.traffic.matched
        wanted = " ".join(filter(None, (method, show(url))))
        with visit.step(f"wait for the {what} {wanted}"):
            deadline = Deadline(seconds)
            # The test's function may read a body, so it is not called inside the wait.
            while fresh := self._window.wait(
                lambda: [one for one in log() if one not in passed] or None, deadline.remaining
            ):
                for one in fresh:
                    if one not in matched and fits(url, method, one):
                        matched.add(one)
                        return one
                passed.update(fresh)
                if deadline.expired:
                    break
            latest = "".join(f"\n  {request!r}" for request in self.requests[-10:]) or " none."
            raise UiTimeout(
                f"No new {what} matched {wanted} within {show_duration(seconds)}. The latest were:{latest}"
            )

    def _responses(self) -> list[Response]:
        return list(self._window.visit.traffic.responses.copy())

    def wait_request(self, url: UrlPattern, *, method: str | None = None, timeout: Timeout = None) -> Request:
        """The oldest matching request of this test that no earlier wait has taken."""
        return self._await_message(lambda: self.requests, "request", url, method, timeout, set())

    def wait_response(
        self, url: UrlPattern, *, method: str | None = None, timeout: Timeout = None
    ) -> Response:
        """The oldest matching response of this test that no earlier wait has taken."""
        return self._await_message(self._responses, "response", url, method, timeout, set())

    @contextmanager
    def expect_request(
        self, url: UrlPattern, *, method: str | None = None, timeout: Timeout = None
    ) -> Iterator[Awaited[Request]]:
        """The first matching request from the start of the block on."""
        earlier, awaited = set(self.requests), Awaited[Request]()
        yield awaited
        awaited.resolve(self._await_message(lambda: self.requests, "request", url, method, timeout, earlier))

    @contextmanager
    def expect_response(
        self, url: UrlPattern, *, method: str | None = None, timeout: Timeout = None
    ) -> Iterator[Awaited[Response]]:
        """The first matching response from the start of the block on."""
        earlier, awaited = set(self._responses()), Awaited[Response]()
        yield awaited
        awaited.resolve(self._await_message(self._responses, "response", url, method, timeout, earlier))
