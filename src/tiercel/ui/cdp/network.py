"""Records requests, intercepts them, and answers certificate errors."""

import base64
import threading
from collections.abc import Callable
from http import HTTPStatus
from typing import cast

from tiercel.ui.cdp import Wire
from tiercel.ui.cdp.session import Session
from tiercel.ui.errors import ProtocolError, UiError, UiTimeout
from tiercel.ui.state.network import Request, Response, Traffic
from tiercel.ui.state.routes import Headers, Route

__tracebackhide__ = True

CANCELLED = "net::ERR_ABORTED"
_REASONS = (
    *("Failed", "Aborted", "TimedOut", "AccessDenied", "BlockedByClient", "NameNotResolved"),
    *("ConnectionRefused", "ConnectionReset", "InternetDisconnected"),
)


class CdpRequest(Request):
    """A request whose bodies are fetched on demand. A document's request has the id of its load."""

    def __init__(self, session: Session, id: str, described: Wire, resource_type: str) -> None:
        super().__init__(described["method"], described["url"], described["headers"], resource_type)
        self._session, self._id = session, id
        self._post_data: str | None = described.get("postData")
        self._has_post_data = described.get("hasPostData", False)

    @property
    def post_data(self) -> str | None:
        if self._post_data is None and self._has_post_data:
            found = self._fetch("Network.getRequestPostData")
            data = found["postData"]  # a body that is not UTF-8 gets one character per byte, as in the event
            self._post_data = base64.b64decode(data).decode("latin-1") if found.get("base64Encoded") else data
        return self._post_data

    def _response_body(self) -> bytes:
        page = self._session.page
        if not page.wait(lambda: self.finished, page.test.navigation_timeout):
            raise UiTimeout(f"The body of {self!r} has not finished loading.")
        found = self._fetch("Network.getResponseBody")
        return base64.b64decode(found["body"]) if found["base64Encoded"] else found["body"].encode()

    def _fetch(self, method: str) -> Wire:
        try:
            return self._session.call(method, {"requestId": self._id})
        except ProtocolError:
            raise UiError(f"The body of {self!r} is gone. Read it before the page navigates.") from None


def _entries(headers: Headers | None) -> list[Wire] | None:
    return None if headers is None else [{"name": key, "value": str(value)} for key, value in headers.items()]


def _encoded(body: str | bytes | None) -> str | None:
    data = body.encode() if isinstance(body, str) else body
    return None if data is None else base64.b64encode(data).decode()


class CdpRoute(Route):
    """A request that the Fetch domain has paused."""

    def __init__(self, session: Session, paused: Wire) -> None:
        id = paused.get("networkId", "")
        self.request = CdpRequest(session, id, paused["request"], paused["resourceType"])
        self._session, self._id = session, paused["requestId"]

    def _send(self, method: str, /, **params: object) -> None:
        given = {name: value for name, value in params.items() if value is not None}
        self._session.send(method, {"requestId": self._id, **given})

    def _respond(self, status: int, headers: Headers, body: str | bytes) -> None:
        phrase = next((known.phrase for known in HTTPStatus if known == status), "Unknown")
        head = {"responseCode": status, "responsePhrase": phrase, "responseHeaders": _entries(headers)}
        self._send("Fetch.fulfillRequest", **head, body=_encoded(body))

    def abort(self, error_code: str = "failed") -> None:
        reasons = {reason.lower(): reason for reason in _REASONS}
        if error_code not in reasons:
            raise ValueError(f'"{error_code}" is not one of {", ".join(reasons)}.')
        self._send("Fetch.failRequest", errorReason=reasons[error_code])

    def _forward(
        self, url: str | None, method: str | None, headers: Headers | None, body: str | bytes | None
    ) -> None:
        sent = {"headers": _entries(headers), "postData": _encoded(body)}
        self._send("Fetch.continueRequest", url=url, method=method, **sent)


def record(traffic: Traffic, session: Session, method: str, params: Wire) -> None:
    """Apply one event of the Network domain."""
    id = params.get("requestId", "")
    request = traffic.in_flight.get(id)
    if method == "Network.requestWillBeSent":
        if request and (redirect := params.get("redirectResponse")):
            traffic.add_response(request, redirect["status"], redirect["headers"])
            request.finished = True
        if not params["request"]["url"].startswith("data:"):
            traffic.in_flight[id] = CdpRequest(session, id, params["request"], params.get("type", "Other"))
            traffic.requests.append(traffic.in_flight[id])
    elif request and method == "Network.responseReceived":
        traffic.add_response(request, params["response"]["status"], params["response"]["headers"])
    elif isinstance(request, CdpRequest) and method in ("Network.loadingFinished", "Network.loadingFailed"):
        request.failure, request.cancelled = params.get("errorText"), params.get("errorText") == CANCELLED
        request._session, request.finished = session, True
        del traffic.in_flight[id]


def document_response(traffic: Traffic, loader: str) -> Response | None:
    """The response that this document was loaded from."""
    responses = reversed(traffic.responses.copy())
    return next((one for one in responses if cast(CdpRequest, one.request)._id == loader), None)


def answer_certificate_error(session: Session, error: Wire, trusts: Callable[[str], bool]) -> None:
    """Continue or cancel the request, on a new thread, because `trusts` may block."""

    def answer() -> None:
        action = "continue" if trusts(error["requestURL"]) else "cancel"
        session.send("Security.handleCertificateError", {"eventId": error["eventId"], "action": action})

    threading.Thread(target=answer, name="tiercel-trust", daemon=True).start()
