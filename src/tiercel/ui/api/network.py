"""Stubs requests, and waits for them."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from tiercel.core.waiting import Deadline
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.api.fetching import Client
from tiercel.ui.api.subject import Bound
from tiercel.ui.errors import Offline, UiError, UiTimeout
from tiercel.ui.js import bundles
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.state.network import Request, Response, lower_keys
from tiercel.ui.state.routes import Handler, Route, Rule
from tiercel.ui.state.sockets import SocketRule, WebSocketRoute
from tiercel.ui.text.patterns import UrlPattern, check_url, show, url_matches

__tracebackhide__ = True

_LONGEST_RESTORE = 2.0

Method = str | None
"""An HTTP method, or None for any."""
Kind = Literal["request", "response"]
M = TypeVar("M", Request, Response)


def _matches(pattern: UrlPattern, method: Method, one: Request | Response) -> bool:
    if method and (one.request if isinstance(one, Response) else one).method != method.upper():
        return False
    return bool(pattern(one)) if callable(pattern) else url_matches(pattern, one.url)


class Network(Bound):
    """A URL is a glob such as "**/api/*", a path such as "/api/items", a compiled pattern, or a function."""

    def route(
        self, url: UrlPattern, handler: Handler, *, method: Method = None, times: int | None = None
    ) -> Rule:
        """Pass matching requests to `handler`, which runs on its own thread. The latest rule wins."""
        check_url(url)
        return self.add_rule(Rule(url, handler, method, times))

    def add_rule(self, rule: Rule) -> Rule:
        """Start applying a rule."""
        routes = self._test.routes
        routes.fetch, routes.rules = self._fetch, [*routes.rules, rule]
        if not routes.is_intercepting:
            self._window.browser().intercept_requests()
            routes.is_intercepting = True
        return rule

    def _fetch(self, route: Route, request: Request, timeout: Timeout, max_redirects: int) -> Response:
        test, client, url = self._test, Client.of(self._window), route._original[0]
        if test.settings.offline if test.traffic.is_offline is None else test.traffic.is_offline:
            raise Offline(f"Could not fetch {request.method} {request.url}: the context is offline.")
        request.headers.pop("cookie", None)  # the context's are newer, and right for a changed URL
        # The browser has applied SameSite and `credentials`. It does so again when it gets the response.
        withheld = route._withheld(frozenset(one.name for one in client.jar().cookies([url])))
        client = replace(client, withheld=withheld, keeps_last_cookies=route._is_lenient)
        return client.send(request, test.seconds(timeout, test.navigation_timeout), max_redirects)

    def route_web_socket(self, url: UrlPattern, handler: Callable[[WebSocketRoute], object]) -> None:
        """Pass each matching WebSocket that a page opens from now on to `handler`, instead of the server."""
        check_url(url)
        self.add_socket_rule(SocketRule(url, handler))

    def add_socket_rule(self, rule: SocketRule) -> None:
        """Start applying a rule for WebSockets."""
        rules = self._test.routes.sockets.rules
        rules.append(rule)
        if len(rules) == 1:
            self._window.browser().add_init_script(bundles.script("sockets.js"), name="sockets")
            self._test.cleanups.callback(self._restore_sockets)

    def _restore_sockets(self) -> None:
        """An attached app's documents outlive the test."""
        for page in (one for one in self._window.target.pages() if not one.launched):
            for world in filter(None, (frame.own for frame in page.frames())):
                with suppress(UiError):
                    page.finish(world.run("() => globalThis.__tiercelSockets?.restore()"), _LONGEST_RESTORE)

    def stub(
        self, /, url: UrlPattern, *, method: Method = None, times: int | None = None, **response: Any
    ) -> Rule:
        """Answer matching requests with `response`: status, json, body, path, headers, content_type."""
        inspect.signature(Route.fulfill).bind(None, **response)  # a bad keyword fails now, not later
        return self.route(url, lambda route: route.fulfill(**response), method=method, times=times)

    def unroute(self, url: UrlPattern) -> None:
        """Remove the routes and stubs that were added for this URL pattern."""
        routes = self._test.routes
        routes.rules = [rule for rule in routes.rules if rule.url != url]

    def set_extra_http_headers(self, headers: dict[str, str]) -> None:
        """Send these headers with every request for the rest of the test."""
        self._window.browser().set_extra_headers(headers)
        self._test.traffic.extra_headers = lower_keys(headers)

    def _log(self, kind: Kind) -> list[Any]:
        self._window.target.require("network requests")
        traffic = self._test.traffic
        return list(traffic.requests.copy() if kind == "request" else traffic.responses.copy())

    def requests(self) -> list[Request]:
        """The requests of this test so far."""
        return self._log("request")

    def _wait(self, what: Kind, url: UrlPattern, method: Method, timeout: Timeout, skip: list[M]) -> M:
        check_url(url)
        deadline, matched = Deadline(self._test.seconds(timeout)), self._test.traffic.matched
        wanted, passed = " ".join(filter(None, (method, show(url)))), set(skip)

        def unseen() -> list[M] | None:
            return [one for one in self._log(what) if one not in passed] or None

        with self._test.step(f"wait for the {what} {wanted}"):
            # The test's function may read a body, so it is not called inside the wait.
            while fresh := self._window.wait(unseen, deadline.remaining):
                for one in fresh:
                    if one not in matched and _matches(url, method, one):
                        matched.add(one)
                        return one
                passed.update(fresh)
                if deadline.expired:
                    break
            latest = "".join(f"\n  {request!r}" for request in self.requests()[-10:]) or " none."
            raise UiTimeout(f"No new {what} matched {wanted} within {deadline}. The latest were:{latest}")

    def wait_request(self, url: UrlPattern, *, method: Method = None, timeout: Timeout = None) -> Request:
        """Wait for a matching request, and return the oldest one that no earlier wait took."""
        return self._wait("request", url, method, timeout, [])

    def wait_response(self, url: UrlPattern, *, method: Method = None, timeout: Timeout = None) -> Response:
        """Wait for a matching response, and return the oldest one that no earlier wait took."""
        return self._wait("response", url, method, timeout, list[Response]())

    @contextmanager
    def expect_request(
        self, url: UrlPattern, *, method: Method = None, timeout: Timeout = None
    ) -> Iterator[Awaited[Request]]:
        """Wait for the first matching request after the `with` block starts."""
        earlier, awaited = self.requests(), Awaited[Request]()
        yield awaited
        awaited.resolve(self._wait("request", url, method, timeout, earlier))

    @contextmanager
    def expect_response(
        self, url: UrlPattern, *, method: Method = None, timeout: Timeout = None
    ) -> Iterator[Awaited[Response]]:
        """Wait for the first matching response after the `with` block starts."""
        earlier, awaited = self._log("response"), Awaited[Response]()
        yield awaited
        awaited.resolve(self._wait("response", url, method, timeout, earlier))
