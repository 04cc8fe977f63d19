"""Requests, responses and routes."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from json import dumps
from typing import Any
from urllib.parse import parse_qsl, urljoin

from tiercel.playwright.api_request import APIRequestContext, APIResponse, folded, listed
from tiercel.playwright.errors import Error
from tiercel.playwright.events import Emitter, _Value, expecting
from tiercel.playwright.proxy import Callback, Proxy, unwrap
from tiercel.playwright.scripts import Disposable
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.api.network import Network
from tiercel.ui.errors import UiTimeout
from tiercel.ui.state import network, routes, sockets
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.turns import Turns

__tracebackhide__ = True

_GLOB_TOKEN = re.compile(r"\\.|(?<=/)\*{2,}/|\*+|\{[^{}]*\}|.", re.DOTALL)
_ORIGIN = re.compile(r"^([^/]*://[^/?]*)/?")
_KEPT_REQUESTS = 100


def _glob_source(glob: str) -> str:
    def translate(found: re.Match[str]) -> str:
        token = found[0]
        if token[0] == "*":
            return "[^/]*" if token == "*" else "(?:.+/)?" if token[-1] == "/" else ".*"
        if token[0] == "{" and len(token) > 1:
            return f"(?:{'|'.join(map(_glob_source, token[1:-1].split(',')))})"
        return re.escape(token[-1])

    return _GLOB_TOKEN.sub(translate, glob)


def url_test(pattern: Any, test: CurrentTest, *, of_socket: bool = False) -> Callable[[str], object]:
    """Playwright's rules. Unlike `ui`'s, a glob must match the query too, and is relative to `base_url`."""
    if callable(pattern):
        return Callback(pattern)
    if not isinstance(pattern, str) or not pattern:
        return re.compile(pattern or "").search
    if not pattern.startswith("*"):
        if test.settings.base_url and ":" not in pattern.partition("/")[0]:
            pattern = urljoin(test.address(""), pattern)
            pattern = re.sub("^http", "ws", pattern) if of_socket else pattern
        pattern = _ORIGIN.sub(lambda found: f"{found[1].lower()}/", pattern)
    return re.compile(_glob_source(pattern)).fullmatch


def _wait(request: network.Request, condition: Callable[[], object]) -> None:
    if not condition() and not request._page.wait(condition, request._page.test.navigation_timeout):
        raise UiTimeout(f"{request!r} has not finished.")


class _Message(_Value):
    @property
    def headers(self) -> dict[str, str]:
        """Without cookies."""
        return folded(self._inner.headers)

    def all_headers(self) -> dict[str, str]:
        """With cookies."""
        return folded(self._inner.all_headers())

    def headers_array(self) -> list[dict[str, str]]:
        """An entry for each value."""
        return listed(self._inner.all_headers(), getattr(self._inner, "_names", {}))

    def header_value(self, name: str) -> str | None:
        """One header."""
        return self.all_headers().get(name.lower())


class Request(_Message, of=network.Request):
    """A request that a page made."""

    _same_properties = """
        url method resource_type failure post_data post_data_buffer redirected_from redirected_to
    """

    @property
    def post_data_json(self) -> Any:
        """The body, parsed as JSON or as a form."""
        if "application/x-www-form-urlencoded" in self._inner.headers.get("content-type", ""):
            return dict(parse_qsl(self._inner.post_data or "")) or None
        return self._inner.post_data_json

    @property
    def frame(self) -> Any:
        """The frame that made it."""
        return self._inner._frame or self._inner._page.main

    def is_navigation_request(self) -> bool:
        """Whether it is for a frame's document."""
        return bool(self._inner.resource_type == "document")

    def response(self) -> Any:
        """Wait for the response. None if the request failed."""
        _wait(self._inner, lambda: self._inner.response or self._inner.finished)
        return self._inner.response


class Response(_Message, of=network.Response):
    """A response that a page got."""

    _same_properties = "url ok status status_text request from_service_worker"
    _same_methods = "body text json"

    @property
    def frame(self) -> Any:
        """The frame that asked for it."""
        return Request(self._inner.request).frame

    def header_values(self, name: str) -> list[str]:
        """Each value of a header."""
        return [one["value"] for one in self.headers_array() if one["name"].lower() == name.lower()]

    def finished(self) -> None:
        """Wait for the whole body."""
        request = self._inner.request
        _wait(request, lambda: request.finished)
        if request.failure:
            raise Error(f"The connection was closed before {request!r} had finished.")

    def server_addr(self) -> Any:
        """The server's IP address and port, if it came from one."""
        address = self._inner._address
        return address and {"ipAddress": address[0], "port": address[1]}

    def http_version(self) -> Any:
        """Such as "HTTP/1.1"."""
        return {"h2": "HTTP/2.0", "h3": "HTTP/3.0"}.get(self._inner._protocol, self._inner._protocol.upper())

    def security_details(self) -> Any:
        """The certificate and the TLS version, if there are any."""
        return self._inner._security


class Route(Proxy, of=routes.Route):
    """An intercepted request."""

    _same_properties = "request"
    _same_methods = "abort continue_ fallback"

    def fulfill(self, *, json: Any = None, **options: Any) -> None:
        """Respond. Unlike in `ui`, JSON is written as `JSON.stringify` would."""
        if json is not None:
            if "body" in options:
                raise Error("Can specify either body or json parameters")
            text = dumps(json, ensure_ascii=False, separators=(",", ":"))
            options["body"] = text.encode(errors="backslashreplace")
            if "content-type" not in network.lower_keys(options.get("headers", {})):
                options.setdefault("content_type", "application/json")
        self._call("fulfill", **options)

    def fetch(self, **options: Any) -> APIResponse:
        """The server's response, which the page has not got yet."""
        return APIResponse(self._call("fetch", **options))


class WebSocketRoute(Proxy, of=sockets.WebSocketRoute):
    """One side of a routed WebSocket."""

    _same_properties = "url protocols"
    _same_methods = "close connect_to_server on_close on_message send"


class WebSocket(_Value, of=sockets.WebSocket):
    """A page's connection to a server."""

    _same_properties = "url"

    def is_closed(self) -> Any:
        """Whether it has closed."""
        return self._inner.closed

    def on(self, event: str, f: Any) -> None:
        """Call `f` for each later event."""
        self._inner.on(event, Callback(f))

    def remove_listener(self, event: str, f: Any) -> None:
        """Stop calling `f`."""
        self._inner.off(event, Callback(f))

    @contextmanager
    def expect_event(self, event: str, predicate: Any = None, *, timeout: Any = None) -> Iterator[Any]:
        """Wait for the first matching event after the `with` block starts."""
        socket, found = self._inner, list[object]()

        def consider(value: object) -> None:
            if not predicate or Callback(predicate)(value):
                found.append(value)

        def wait() -> object:
            socket._page.wait(lambda: found or socket.closed, socket._page.test.seconds(timeout))
            if not found:
                raise Error("Socket closed.") if socket.closed else UiTimeout(f'No "{event}" on {socket!r}.')
            return found[0]

        socket.on(event, consider)
        try:
            yield (awaited := Awaited(wait))
            _ = awaited.value
        finally:
            socket.off(event, consider)

    def wait_for_event(self, event: str, predicate: Any = None, *, timeout: Any = None) -> Any:
        """Wait for the next matching event."""
        with self.expect_event(event, predicate, timeout=timeout) as info:
            return info.value


def _turns(test: CurrentTest) -> Turns:
    if not (turns := test.routes.sockets.turns):
        turns = test.routes.sockets.turns = Turns(test.listeners)
        test.cleanups.callback(turns.end)
    return turns


class _Rule(routes.Rule):
    def __init__(self, owner: "Routing", pattern: Any, function: Any, times: int | None) -> None:
        url = url_test(pattern, owner._inner._test)
        super().__init__(url, lambda route: Callback(function)(route, route.request), None, times or None)
        self.pattern, self.function, self.page, self.sees_redirects = pattern, function, owner._scope, False
        self.is_lenient, self.turns = True, _turns(owner._inner._test)


class Routing(Emitter):
    """What a page and a context can do to the network."""

    def _remove(self, is_meant: Callable[[_Rule], bool]) -> list[_Rule]:
        routes = self._inner._test.routes
        gone = [
            one
            for one in routes.rules
            if isinstance(one, _Rule) and one.page is self._scope and is_meant(one)
        ]
        routes.rules = [one for one in routes.rules if one not in gone]
        return gone

    def route(self, url: Any, handler: Any, *, times: int | None = None) -> Disposable:
        """Pass matching requests to `handler`, but not those that a redirect makes."""
        rule = Network(self._inner._subject).add_rule(_Rule(self, url, handler, times))
        return Disposable(lambda: self._remove(lambda one: one is rule))

    def unroute(self, url: Any, handler: Any = None) -> None:
        """Remove the routes for this pattern, or only the one with this handler."""
        self._remove(lambda one: one.pattern == url and handler in (None, one.function))

    def unroute_all(self, *, behavior: str = "default") -> None:
        """Remove all routes. `behavior` is for the handlers that are still running."""
        test, gone = self._inner._test, self._remove(lambda _: True)
        for rule in gone:
            rule.reports_errors = behavior != "ignoreErrors"
        if behavior == "wait":
            test.routes.wait(lambda rule, _: rule in gone, test.navigation_timeout)

    def route_web_socket(self, url: Any, handler: Any) -> None:
        """Pass matching WebSockets to `handler`."""
        _turns(self._inner._test)
        rule = sockets.SocketRule(
            url_test(url, self._inner._test, of_socket=True), unwrap(handler), self._scope
        )
        Network(self._inner._subject).add_socket_rule(rule)

    def set_extra_http_headers(self, headers: dict[str, str]) -> None:
        """Send these headers with every request."""
        self._inner.set_extra_http_headers(headers)

    @property
    def request(self) -> APIRequestContext:
        """Sends requests with the context's cookies."""
        return APIRequestContext(self._inner)


class PageRouting(Routing):
    """A page can also wait for requests."""

    expect_request_finished = expecting("requestfinished")
    expect_websocket = expecting("websocket")

    def _wanted(self, pattern: Any) -> Any:
        matches = url_test(pattern, self._inner._test)
        return matches if callable(pattern) else lambda one: matches(one.url)

    def expect_request(self, url_or_predicate: Any, *, timeout: Any = None) -> Any:
        """Wait for the first matching request after the `with` block starts."""
        return self._expect("request", self._wanted(url_or_predicate), timeout)

    def expect_response(self, url_or_predicate: Any, *, timeout: Any = None) -> Any:
        """Wait for the first matching response after the `with` block starts."""
        return self._expect("response", self._wanted(url_or_predicate), timeout)

    def requests(self) -> list[Any]:
        """The page's latest requests."""
        own = [one for one in self._inner.requests if one._owner is self._scope and one._type != "preflight"]
        return own[-_KEPT_REQUESTS:]
