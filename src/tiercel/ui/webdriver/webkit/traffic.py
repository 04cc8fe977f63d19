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
_LONGEST_HANDOVER = 1.0
_NEXT_COOKIE = re.compile(r"\n|,\s*(?=[^;,=\s]+=)")


def _is_icon(asked: Wire, type: str) -> bool:
    """Whether the browser wants it for its own window. A page's request for an image names the formats."""
    is_image = asked["headers"].get("Sec-Fetch-Dest") == "image" or asked["url"].endswith("/favicon.ico")
    return is_image and type in ("Image", "Other") and asked["headers"].get("Accept") == "*/*"


class PageTraffic:
    """Of one process. `on_document` hears of a document's request when it starts, and again if it fails."""

    def __init__(
        self,
        page: ConnectedPage,
        tab: Tab,
        jar: CookieJar,
        changes: Callable[[], Changes],
        on_document: Callable[[WebKitRequest], None],
        inner: str,
    ) -> None:
        self._page, self._tab, self._jar, self.inner = page, tab, jar, inner
        self.send: network.Send = partial(tab.send_to, inner)
        self.is_provisional = False
        """Its process is loading the page's next document, and has no other frame."""
        self._continued: WebKitRequest | None = None
        self._cancelled: tuple[WebKitRequest, float] | None = None
        """The page's own request, and when. The process that takes it over may be announced afterwards."""
        self._changes, self._on_document = changes, on_document
        self._open: dict[str, WebKitRequest] = {}
        self._last_activity = monotonic()
        self.icons: set[str] = set()
        """The ids of the browser's own requests for the page's icon."""

    @property
    def is_idle(self) -> bool:
        """Whether nothing has loaded for a while."""
        return not self._open and monotonic() - self._last_activity >= _QUIET

    def take_over(self, earlier: "PageTraffic", request: Request | None) -> None:
        """A document's request, which its server has answered, goes on in this process under a new id."""
        self.is_provisional = True
        if isinstance(request, WebKitRequest):
            self._continued = earlier._open.pop(request._id, None)

    def confirm_cancelling(self, after: float = _LONGEST_HANDOVER) -> None:
        """End the page's cancelled request, if no process has taken it over by now."""
        if self._cancelled and monotonic() - self._cancelled[1] >= after:
            (request, _), self._cancelled = self._cancelled, None
            if request in self._open.values():
                self._ended(request, network.CANCELLED, cancelled=True)

    def start(self) -> None:
        """Ask for its events. Intercepting the continued request would send it to the server again."""
        self.send("Network.enable")
        others = self._continued and f"^(?!{re.escape(self._continued.url)}$)"
        self._intercept(others or "")

    def _intercept(self, pattern: str) -> None:
        self.send("Network.addInterception", {"url": pattern, "isRegex": bool(pattern), "stage": "request"})

    def handle(self, event: str, params: Wire) -> None:
        """Apply one event."""
        id, request = params.get("requestId", ""), self._open.get(params.get("requestId", ""))
        if event == "requestIntercepted":
            self._intercepted(id, request)
        elif event == "requestWillBeSent" and (continued := self._continued):
            self._open[id], self._continued = continued, None
            continued._id, continued._send = id, self.send
            self._intercept("")
        elif event == "requestWillBeSent":
            self._started(params, request)
        elif event == "requestServedFromMemoryCache":
            resource = params["resource"]
            asked = {"url": resource["url"], "method": "GET", "headers": {}}
            self._started(params | {"request": asked, "type": resource["type"]}, None)
            self.handle("responseReceived", {"requestId": id, **resource})
            self.handle("loadingFinished", {"requestId": id})
        elif event.startswith("webSocket"):
            record_socket(self._page, f"{self._tab.target} {self.inner} {id}", event, params)
        elif not request:
            return
        elif event == "responseReceived" and not request.response and "response" in params:
            self._answered(request, params["response"])
        elif event == "dataReceived":
            request._size += params["dataLength"]
        elif params.get("canceled") and not request.response and self._is_of_the_page(request):
            self._cancelled = request, monotonic()
        elif event in ("loadingFinished", "loadingFailed"):
            network.note_metrics(request, params.get("metrics", {}))
            if request._is_telling():
                request._keep_body()
            failure = (params["errorText"] or "Load failed") if "errorText" in params else None
            self._ended(request, failure, cancelled=params.get("canceled", False))

    def _is_of_the_page(self, request: WebKitRequest) -> bool:
        return request._type == "document" and request._frame is self._page.main

    def _started(self, params: Wire, earlier: WebKitRequest | None) -> None:
        changes, asked, id = self._changes(), params["request"], params["requestId"]
        url = asked["url"]
        if params.get("type") == "Document":
            self.confirm_cancelling(after=0)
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
        frame = self._page.main if self.is_provisional else self._page.frame(params["frameId"])
        request = self._open[id] = WebKitRequest(self._page, self.send, frame, params)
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
        self._open.pop(request._id, None)
        self._last_activity = monotonic()
        request._traffic.finish(request, failure, cancelled=cancelled)
        if failure and request._type == "document":
            self._on_document(request)

    def _intercepted(self, id: str, request: WebKitRequest | None) -> None:
        changes = self._changes()
        if changes.answers_blank:
            network.respond(
                self.send, id, 200, {"content-type": "text/html", "cache-control": "no-store"}, b""
            )
        elif request:
            route = WebKitRoute(
                request, partial(self._store, request), is_bare=request.url in changes.fetched_bare
            )
            changes.fetched_bare.discard(request.url)
            changes.test.routes.handle(route)
        else:
            self.send("Network.interceptContinue", {"requestId": id, "stage": "request"})

    def _store(self, request: Request, lines: str) -> None:
        for line in lines.split("\n"):
            self._jar.add(self._tab, read_cookie(line, request.url))

    def abandon(self) -> None:
        """The window or the process has gone, and its requests with it."""
        for request in list(filter(None, (self._continued, *self._open.values()))):
            self._ended(request, network.CANCELLED, cancelled=True)
