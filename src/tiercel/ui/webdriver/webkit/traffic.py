"""Applies the events of a page's Network domain."""

import re
from collections.abc import Callable
from functools import partial
from time import monotonic

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.cookies import read_cookie
from tiercel.ui.state.network import Request
from tiercel.ui.webdriver.webkit import network
from tiercel.ui.webdriver.webkit.changes import Changes
from tiercel.ui.webdriver.webkit.cookies import CookieJar
from tiercel.ui.webdriver.webkit.network import WebKitRequest, WebKitRoute
from tiercel.ui.webdriver.webkit.tab import Tab
from tiercel.ui.wire import Wire
from tiercel.ui.wire.page import ConnectedPage
from tiercel.ui.wire.sockets import record_socket

_QUIET = 0.5
"""The network is idle after this long without a request."""
_NEXT_COOKIE = re.compile(r"\n|,\s*(?=[^;,=\s]+=)")


def _is_icon(asked: Wire, type: str) -> bool:
    """Whether the browser wants it for its own window. A page's request for an image names the formats."""
    is_image = asked["headers"].get("Sec-Fetch-Dest") == "image" or asked["url"].endswith("/favicon.ico")
    return is_image and type in ("Image", "Other") and asked["headers"].get("Accept") == "*/*"


class PageTraffic:
    """`on_document` hears of a document's request when it starts, and again if it fails."""

    def __init__(
        self,
        page: ConnectedPage,
        tab: Tab,
        jar: CookieJar,
        changes: Callable[[], Changes],
        on_document: Callable[[WebKitRequest], None],
    ) -> None:
        self._page, self._tab, self._jar = page, tab, jar
        self._changes, self._on_document = changes, on_document
        self._open: dict[str, WebKitRequest] = {}
        self._last_activity = monotonic()
        self.icons: set[str] = set()
        """The ids of the browser's own requests for the page's icon."""

    @property
    def is_idle(self) -> bool:
        """Whether nothing has loaded for a while."""
        return not self._open and monotonic() - self._last_activity >= _QUIET

    def handle(self, event: str, params: Wire) -> None:
        """Apply one event."""
        id, request = params.get("requestId", ""), self._open.get(params.get("requestId", ""))
        if event == "requestIntercepted":
            self._intercepted(id, request)
        elif event == "requestWillBeSent":
            self._started(params, request)
        elif event == "requestServedFromMemoryCache":
            resource = params["resource"]
            asked = {"url": resource["url"], "method": "GET", "headers": {}}
            self._started(params | {"request": asked, "type": resource["type"]}, None)
            self.handle("responseReceived", {"requestId": id, **resource})
            self.handle("loadingFinished", {"requestId": id})
        elif event.startswith("webSocket"):
            record_socket(self._page, f"{self._tab.target} {id}", event, params)
        elif not request:
            return
        elif event == "responseReceived" and not request.response and "response" in params:
            self._answered(request, params["response"])
        elif event == "dataReceived":
            request._size += params["dataLength"]
        elif event in ("loadingFinished", "loadingFailed"):
            network.note_metrics(request, params.get("metrics", {}))
            if request._is_telling():
                request._keep_body()
            failure = (params["errorText"] or "Load failed") if "errorText" in params else None
            self._ended(request, failure, cancelled=params.get("canceled", False))

    def _started(self, params: Wire, earlier: WebKitRequest | None) -> None:
        changes, asked, id = self._changes(), params["request"], params["requestId"]
        url = asked["url"]
        if earlier and (redirect := params.get("redirectResponse")):
            self._jar.note("", earlier.url)  # its cookies may be hidden
            self._answered(earlier, redirect)
            self._ended(earlier, None)
            if any(
                one.sees_redirects and one.matches(url, asked["method"]) for one in changes.test.routes.rules
            ):
                changes.test.routes.errors.append(unsupported("routing a request that was redirected"))
        if url.startswith(("data:", "about:")):
            return
        if _is_icon(asked, params.get("type", "Other")):
            self.icons.add(id)
            return
        changes.reuse.note_request(asked["method"], url)
        request = self._open[id] = WebKitRequest(
            self._page, self._tab.send, self._page.frame(params["frameId"]), params
        )
        request._traffic.announce(request, request, earlier)
        if request._type == "document":
            self._on_document(request)

    def _answered(self, request: WebKitRequest, described: Wire) -> None:
        response = network.response_to(request, described)
        self._changes().reuse.note_response(headers := response.headers)
        if "set-cookie" in headers:
            headers["set-cookie"] = "\n".join(lines := _NEXT_COOKIE.split(headers["set-cookie"]))
            for line in lines:
                self._jar.note(line, request.url)
        request._traffic.answer(response)

    def _ended(self, request: WebKitRequest, failure: str | None, *, cancelled: bool = False) -> None:
        del self._open[request._id]
        self._last_activity = monotonic()
        request._traffic.finish(request, failure, cancelled=cancelled)
        if failure and request._type == "document":
            self._on_document(request)

    def _intercepted(self, id: str, request: WebKitRequest | None) -> None:
        changes = self._changes()
        if changes.answers_blank:
            network.respond(
                self._tab.send, id, 200, {"content-type": "text/html", "cache-control": "no-store"}, b""
            )
        elif request:
            route = WebKitRoute(
                request, partial(self._store, request), is_bare=request.url in changes.fetched_bare
            )
            changes.fetched_bare.discard(request.url)
            changes.test.routes.handle(route)
        else:
            self._tab.send("Network.interceptContinue", {"requestId": id, "stage": "request"})

    def _store(self, request: Request, lines: str) -> None:
        for line in lines.split("\n"):
            self._jar.add(self._tab, read_cookie(line, request.url))

    def abandon(self) -> None:
        """The window has gone, and its requests with it."""
        for request in list(self._open.values()):
            self._ended(request, "Load request cancelled", cancelled=True)
