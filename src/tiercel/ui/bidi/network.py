"""Records requests, and intercepts them."""

import re
from collections.abc import Iterable
from typing import Literal, cast

from tiercel.ui.backend import unsupported
from tiercel.ui.bidi.connection import Reply, decoded, encoded, text
from tiercel.ui.bidi.documents import BidiFrame
from tiercel.ui.errors import ProtocolError, UiError
from tiercel.ui.state.network import Headers, Request, Response, Traffic, lower_keys
from tiercel.ui.state.pending import Pending
from tiercel.ui.state.routes import Route, phrase
from tiercel.ui.wire import Wire

__tracebackhide__ = True

CANCELLED = "NS_BINDING_ABORTED"
_BY_DESTINATION = {
    **dict.fromkeys(("document", "iframe", "frame"), "document"),
    **dict.fromkeys(("script", "worker", "sharedworker", "serviceworker"), "script"),
    **dict.fromkeys(("audio", "video"), "media"),
    "style": "stylesheet",
    "image": "image",
    "font": "font",
    "manifest": "manifest",
    "track": "texttrack",
}
_BY_INITIATOR = {"fetch": "fetch", "xmlhttprequest": "xhr", "beacon": "ping", "ping": "ping"}
_CORS = re.compile(r"Cross-Origin Request Blocked: .*? at (\S+)\. \(Reason: (.*?)\)\.")
_ERRORS = {
    "ConnectionRefused": "NS_ERROR_CONNECTION_REFUSED",
    "InternetDisconnected": "NS_ERROR_OFFLINE",
    "NameNotResolved": "NS_ERROR_UNKNOWN_HOST",
    "TimedOut": "NS_ERROR_NET_TIMEOUT",
    "Aborted": "NS_ERROR_ABORT",
}


def _read(entries: Iterable[Wire]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for entry in entries:
        name, value = entry["name"], decoded(entry["value"]).decode(errors="replace")
        headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return headers


def entries(headers: Headers) -> list[Wire]:
    """Headers for the protocol."""
    return [
        {"name": name, "value": text(line.strip())}
        for name, value in headers.items()
        for line in value.split("\n")
    ]


def _without(headers: Headers, name: str) -> dict[str, str]:
    return {key: value for key, value in headers.items() if key.lower() != name}


def _type(event: Wire, headers: Headers) -> str:
    described = event["request"]
    if described["method"] == "OPTIONS" and "access-control-request-method" in headers:
        return "preflight"
    if event["navigation"]:
        return "document"
    kind = _BY_DESTINATION.get(described["destination"]) or _BY_INITIATOR.get(described["initiatorType"])
    return kind or ("eventsource" if headers.get("accept") == "text/event-stream" else "other")


class BidiRequest(Request):
    """A request whose bodies are fetched on demand. As in Chromium, only `all_headers` has its cookies."""

    def __init__(self, frame: BidiFrame, event: Wire) -> None:
        described = event["request"]
        self._whole = {"request": lower_keys(_read(described["headers"]))}
        headers = self._whole["request"]
        shown = headers if event["isBlocked"] else _without(headers, "cookie")
        super().__init__(described["method"], described["url"].partition("#")[0], shown)
        self._id, self._frame, self._type = described["request"], frame, _type(event, headers)
        self._page = self._owner = frame.page
        self._refusal = ""
        """The error that a route has asked for."""
        self._has_body, self._sent = bool(described["bodySize"]), cast(bytes | None, None)

    @property
    def post_data_buffer(self) -> bytes | None:
        if self._body is None and self._sent is None and self._has_body:
            self._sent = self._fetch("request")
        return self._sent if self._body is None else self._body

    def _wire_headers(self, of: Literal["request", "response"]) -> dict[str, str]:
        return self._whole.get(of, {})

    def _response_body(self) -> bytes:
        self._await_body()
        return self._fetch("response")

    def ask_for(self, part: str) -> Reply:
        """Start fetching the body of the "request" or the "response"."""
        return cast(Reply, self._page.send("network.getData", {"request": self._id, "dataType": part}))

    def _keep_body(self) -> Pending | None:
        if self._kept or self.redirected_to or not self.finished:
            return None
        with self._page.lock:
            if self._has_body and self._body is None:
                self.ask_for("request").then = lambda got: setattr(self, "_body", decoded(got["bytes"]))
            reply = self.ask_for("response")
            reply.then = lambda got: self._keep(decoded(got["bytes"]))
        return reply

    def _fetch(self, part: str) -> bytes:
        try:
            return decoded(self._page.finish(self.ask_for(part)).result["bytes"])
        except ProtocolError:
            raise UiError(f"The body of {self!r} is gone, or was too large to keep.") from None


class BidiRoute(Route):
    """A request that is blocked before it is sent."""

    request: BidiRequest

    def _send(self, method: str, /, **params: object) -> None:
        given = {name: value for name, value in params.items() if value is not None}
        self.request._page.send(method, {"request": self.request._id, **given})

    def _respond(self, status: int, headers: Headers, body: bytes) -> None:
        head = {"statusCode": status, "reasonPhrase": phrase(status), "headers": entries(headers)}
        self._send("network.provideResponse", **head, body=encoded(body))

    def _refuse(self, reason: str) -> None:
        """The protocol has one error for all, which leaves the last document in place."""
        request = self.request
        request._refusal = _ERRORS.get(reason, "NS_ERROR_NET_RESET")
        if request._type != "document":
            return self._send("network.failRequest")
        with request._page.lock:
            refused = request._page.privileged("refuse", request._frame.id, request._refusal)
            refused.afterwards = lambda _: self._send("network.failRequest")
        return None

    def _forward(
        self, url: str | None, method: str | None, headers: Headers | None, body: bytes | None
    ) -> None:
        if url and self._original[1] not in ("GET", "HEAD"):
            raise unsupported("sending a routed POST to another URL")
        if body is not None:
            headers = {**self.request.headers, "content-length": str(len(body))}
        if headers is not None:  # the browser's own, which Chromium keeps too
            headers = {
                **{name: one for name, one in self._original[2].items() if name in ("host", "cookie")},
                **headers,
            }
        changed = {
            "headers": None if headers is None else entries(headers),
            "body": None if body is None else encoded(body),
        }
        self._send("network.continueRequest", url=url, method=method, **changed)


def record(traffic: Traffic, frame: BidiFrame, event: str, params: Wire) -> BidiRequest | None:
    """Apply one event of the network module, and return its request."""
    id, hop = params["request"]["request"], params["redirectCount"]
    request = cast(BidiRequest | None, traffic.in_flight.get((id, hop)))
    if event == "beforeRequestSent":
        if params["request"]["url"].startswith("data:"):
            return None
        if request:  # it is sent again, with a password
            traffic.finish((id, hop), None)
        if (id, hop - 1) in traffic.in_flight:
            traffic.early[id] = traffic.in_flight[id, hop - 1]
            traffic.finish((id, hop - 1), None)
        earlier = traffic.early.pop(id, None)
        traffic.announce((id, hop), request := BidiRequest(frame, params), earlier)
    elif request and event == "fetchError":
        failure = request._refusal or params["errorText"]
        traffic.finish((id, hop), failure, cancelled=failure == CANCELLED)
    elif request and event in ("responseStarted", "responseCompleted"):
        if not request.response:
            traffic.answer(_response(request, params["response"]))
        if event == "responseCompleted":
            if (
                request.response
                and "location" in request.response.headers
                and request.response.status // 100 == 3
            ):
                traffic.early[id] = request
            traffic.finish((id, hop), None)
            if request._is_telling():
                request._keep_body()
    return request


def note_complaint(traffic: Traffic, message: str) -> None:
    """The page's process enforces CORS after the response has come, and says so only in the console."""
    if found := _CORS.match(message):
        blocked = (
            one for one in reversed(traffic.requests) if one.url == found[1] and one._type != "preflight"
        )
        if request := next(blocked, None):
            request._blocked, request.failure = (
                f"by CORS: {found[2]}",
                request.failure or "NS_ERROR_DOM_BAD_URI",
            )


def _response(request: BidiRequest, described: Wire) -> Response:
    headers = _read(described["headers"])
    request._whole["response"] = lower_keys(headers)
    response = Response(
        request, described["status"], _without(headers, "set-cookie"), described["statusText"]
    )
    response._protocol = described["protocol"]
    return response
