"""Records requests, intercepts them, and answers certificate errors."""

import base64
import threading
from collections.abc import Callable
from typing import Literal, cast

from tiercel.ui.cdp.session import Session
from tiercel.ui.errors import ProtocolError, UiError
from tiercel.ui.state.network import KEPT, LONGEST_KEPT_BODY, Headers, Request, Response, Traffic, lower_keys
from tiercel.ui.state.pending import Pending
from tiercel.ui.state.routes import Route, phrase
from tiercel.ui.wire import Wire
from tiercel.ui.wire.sockets import record_socket

__tracebackhide__ = True

CANCELLED = "net::ERR_ABORTED"
_LONGEST_LAG = 0.5
"""How far apart the renderer's and the network's events for one request may be."""
_WIRE_HEADERS = {"requestWillBeSentExtraInfo": "request", "responseReceivedExtraInfo": "response"}
_SECURITY = ("issuer", "protocol", "subjectName", "validFrom", "validTo")
DURABLE = {"maxTotalBufferSize": 16 * LONGEST_KEPT_BODY, "maxResourceBufferSize": LONGEST_KEPT_BODY}
"""The latest small bodies outlast a navigation. An older browser refuses, and loses a few."""


class CdpRequest(Request):
    """A request whose bodies are fetched on demand. A document's request has the id of its load."""

    _stubbed: bytes | None = None
    """The body that a route gave it. The browser's durable store has only what came from the network."""

    def __init__(self, session: Session, id: str, event: Wire) -> None:
        described = event["request"]
        super().__init__(described["method"], described["url"], described["headers"])
        self._session, self._id, self._page = session, id, session.page
        self._owner = None if session.kind.endswith("_worker") else session.page
        if frame := event.get("frameId"):
            self._frame = next((one for one in self._page.frames() if one.id == frame), None)
        self._key = (id, self.method, self.url)
        self._is_announced = self._was_paused = self._has_wire_headers = False
        self._size, self._stream = 0, b""
        self._describe_body(described)

    def _describe_body(self, described: Wire) -> None:
        parts = described.get("postDataEntries") or [{}]
        self._has_body = described.get("hasPostData", False)
        self._is_body_partial = self._has_body and not all("bytes" in part for part in parts)
        if self._has_body and not self._is_body_partial:
            self._body = b"".join(base64.b64decode(part["bytes"]) for part in parts)
        elif "postData" in described:
            self._body = described["postData"].encode()

    @property
    def resource_type(self) -> str:
        if self._type == "xhr" and not self._is_announced:  # the Fetch domain calls a fetch() that too
            self._page.idle(lambda: self._is_announced, _LONGEST_LAG)
        return self._type

    @property
    def post_data_buffer(self) -> bytes | None:
        if self._body is None and self._has_body:
            found = self._fetch("Network.getRequestPostData")
            data = found["postData"]
            self._body = base64.b64decode(data) if found.get("base64Encoded") else data.encode()
        return self._body

    def _wire_headers(self, of: Literal["request", "response"]) -> dict[str, str]:
        page, hop, earlier = self._session.page, 0, self.redirected_from
        if not self._was_paused:  # or the caller may be the handler that the response is waiting for
            page.wait(
                lambda: self.response or self.finished or self._was_paused, page.test.navigation_timeout
            )
        while isinstance(earlier, CdpRequest):  # redirects share an id
            hop, earlier = hop + earlier._has_wire_headers, earlier.redirected_from

        def found() -> list[Headers]:
            return list(page.test.traffic.early.get((self._id, of), ())[hop:])

        return lower_keys(found()[0]) if self._has_wire_headers and page.idle(found, _LONGEST_LAG) else {}

    def _response_body(self) -> bytes:
        self._await_body()
        if self._stubbed is not None:
            return self._stubbed
        return _decoded(self._fetch("Network.getResponseBody"))

    def _keep_body(self) -> Pending | None:
        if self._kept or self.redirected_to or self._size > LONGEST_KEPT_BODY or self._session.is_detached:
            return None
        asked = {"requestId": self._id}
        return self._session.send("Network.getResponseBody", asked, lambda got: self._keep(_decoded(got)))

    def _stream_body(self) -> None:
        """A body that the page never reads may never finish, and a navigation discards it."""
        if self._is_telling():
            self._session.send("Network.streamResourceContent", {"requestId": self._id}, self._streamed)

    def _streamed(self, part: Wire) -> None:
        if data := part.get("bufferedData") or part.get("data"):
            self._stream = (self._stream + base64.b64decode(data))[:LONGEST_KEPT_BODY]
            self._keep(self._stream)

    def _fetch(self, method: str) -> Wire:
        try:
            return self._session.call(method, {"requestId": self._id})
        except ProtocolError:
            raise UiError(f"The body of {self!r} is gone. Read it before the page navigates.") from None


def _decoded(found: Wire) -> bytes:
    body: str = found["body"]
    return base64.b64decode(body) if found["base64Encoded"] else body.encode(errors="replace")


def _entries(headers: Headers | None) -> list[Wire] | None:
    if headers is None:
        return None
    return [{"name": name, "value": line} for name, value in headers.items() for line in value.split("\n")]


def _encoded(body: bytes | None) -> str | None:
    return None if body is None else base64.b64encode(body).decode()


class CdpRoute(Route):
    """A request that the Fetch domain has paused, before or after the Network domain has announced it."""

    def __init__(self, session: Session, paused: Wire) -> None:
        traffic, id = session.page.test.traffic, paused.get("networkId", "")
        request, known = CdpRequest(session, id, paused), traffic.in_flight.get(id)
        if isinstance(known, CdpRequest) and known._key == request._key and not known._was_paused:
            known.headers, request = request.headers, known
            request._describe_body(paused["request"])
        else:
            request._type = paused["resourceType"].lower()
            _keep_early(traffic, request._key, request)
        request._was_paused = True
        super().__init__(request, is_redirect="redirectedRequestId" in paused)
        self._session, self._id = session, paused["requestId"]

    def _send(self, method: str, /, **params: object) -> None:
        given = {name: value for name, value in params.items() if value is not None}
        self._session.send(method, {"requestId": self._id, **given})

    def _respond(self, status: int, headers: Headers, body: bytes) -> None:
        head = {
            "responseCode": status,
            "responsePhrase": phrase(status),
            "responseHeaders": _entries(headers),
        }
        cast(CdpRequest, self.request)._stubbed = body
        self._send("Fetch.fulfillRequest", **head, body=_encoded(body))

    def _refuse(self, reason: str) -> None:
        self._send("Fetch.failRequest", errorReason=reason)

    def _forward(
        self, url: str | None, method: str | None, headers: Headers | None, body: bytes | None
    ) -> None:
        sent = {"headers": _entries(headers), "postData": _encoded(body)}
        self._send("Fetch.continueRequest", url=url, method=method, **sent)


def _keep_early(traffic: Traffic, key: object, value: object) -> None:
    traffic.early[key] = value
    if len(traffic.early) > 2 * KEPT:
        del traffic.early[next(iter(traffic.early))]


def record(traffic: Traffic, session: Session, method: str, params: Wire) -> None:
    """Apply one event of the Network domain."""
    id, event = params.get("requestId", ""), method.removeprefix("Network.")
    request = cast(CdpRequest | None, traffic.in_flight.get(id))
    if event == "requestWillBeSent":
        if request and (redirect := params.get("redirectResponse")):
            _answer(traffic, request, redirect, params.get("redirectHasExtraInfo", False))
            traffic.finish(id, None)
        if not params["request"]["url"].startswith("data:"):
            _announce(traffic, CdpRequest(session, id, params), params, request)
    elif request and event == "responseReceived":
        _answer(traffic, request, params["response"], params.get("hasExtraInfo", False))
        request._stream_body()
    elif request and event == "dataReceived":
        request._size += params["dataLength"]
        request._streamed(params)
    elif request and event in ("loadingFinished", "loadingFailed"):
        request._session = session
        cors, rule = params.get("corsErrorStatus"), params.get("blockedReason")
        request._blocked = f"by CORS: {cors['corsError']}" if cors else f"by {rule}" if rule else ""
        if request._is_telling():
            request._keep_body()
        failure = params.get("errorText")
        traffic.finish(id, failure, cancelled=failure == CANCELLED)
    elif request and event == "eventSourceMessageReceived":
        session.page.test.history.add("socket", "received", params["data"], request.url)
    elif of := _WIRE_HEADERS.get(event):
        _keep_early(traffic, (id, of), [*traffic.early.get((id, of), ()), params["headers"]])
    elif event.startswith("webSocket"):
        record_socket(session.page, id, event, params)


def _announce(traffic: Traffic, request: CdpRequest, params: Wire, earlier: Request | None) -> None:
    request = traffic.early.pop(request._key, request)
    is_preflight = params.get("initiator", {}).get("type") == "preflight"
    request._type = "preflight" if is_preflight else params.get("type", "Other").lower()
    request._is_announced = True
    traffic.announce(request._id, request, earlier)


def _answer(traffic: Traffic, request: CdpRequest, described: Wire, has_wire_headers: bool) -> None:
    response = Response(request, described["status"], described["headers"], described["statusText"])
    response.from_service_worker = described.get("fromServiceWorker", False)
    response._protocol = described.get("protocol", "")
    if "remoteIPAddress" in described:
        response._address = described["remoteIPAddress"], described["remotePort"]
    if security := described.get("securityDetails"):
        response._security = {key: security[key] for key in _SECURITY}
    request._has_wire_headers = has_wire_headers
    traffic.answer(response)


def document_response(traffic: Traffic, loader: str) -> Response | None:
    """The response that this document was loaded from."""
    responses = reversed(traffic.responses.copy())
    return next((one for one in responses if cast(CdpRequest, one.request)._id == loader), None)


def answer_certificate_error(
    session: Session, error: Wire, trusts: Callable[[str], bool], refuse: Callable[[str], None]
) -> None:
    """Continue or cancel the request, on a new thread, because `trusts` may block."""

    def answer() -> None:
        action = "continue" if trusts(error["requestURL"]) else "cancel"
        if action == "cancel":
            refuse(f"net::{error['errorType']}")
        session.send("Security.handleCertificateError", {"eventId": error["eventId"], "action": action})

    threading.Thread(target=answer, name="tiercel-trust", daemon=True).start()
