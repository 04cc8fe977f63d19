"""Decodes an exchange, streamed or not, and notes what is wrong with its shape."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from tiercel.llm.exchange import Exchange
from tiercel.llm.faults import Fault
from tiercel.llm.form import Answer, Error, Json, Other, Request, ToolCall, ToolResult
from tiercel.llm.protocol import DONE, Assembled, Event, Protocol
from tiercel.llm.protocols import MESSAGES, PROTOCOLS
from tiercel.llm.protocols.openai import decode_error
from tiercel.llm.sse import events_in, is_stream
from tiercel.llm.wire import Malformed, brief, loads


class Reading(Struct, frozen=True):
    """An exchange in the common form."""

    exchange: Exchange
    request: Request
    answer: Answer
    body: Any
    """The answer's JSON. A stream is assembled into the body that it would have had unstreamed."""
    streamed: bool
    faults: list[Fault]
    """Those of shape and of the request. `invariants.faults_of` gives all."""
    repeats: dict[str, tuple[str, str]] = {}

    @property
    def protocol(self) -> Protocol:
        """The protocol of the exchange."""
        return PROTOCOLS[self.exchange.protocol]

    @property
    def family(self) -> str:
        """The name of the built-in protocol that it is, or is a dialect of."""
        return self.protocol.family or self.exchange.protocol


def read_request(protocol: Protocol, body: Any) -> tuple[Request, list[Fault]]:
    """Decode a request, and return it with its faults."""
    try:
        request = protocol.decode_request(body)
        return request, list(_orphans(request))
    except Malformed as error:
        fault = Fault("malformed", f"The request is not {protocol.name}: {error}.", in_request=True)
        return Request(extra=body if type(body) is dict else {}), [fault]


def _orphans(request: Request) -> Iterator[Fault]:
    """The tool results that name no earlier call."""
    if request.extra.get("previous_response_id") or request.extra.get("conversation"):
        return  # the calls are in a history that the provider keeps
    known: dict[str, None] = {}
    for message in request.messages:
        for part in message.parts:
            if type(part) is ToolCall:
                known[part.id] = None
            elif type(part) is Other:
                if part.extra.get("type", "item_reference") == "item_reference":
                    return
                known[str(part.extra.get("call_id"))] = None
            elif type(part) is ToolResult and part.call_id not in known:
                said = f'A tool result names the call "{part.call_id}", but no earlier call has that id.'
                latest = sorted(islice(reversed(known), 20))
                yield Fault("call-id", said, "messages", latest, part.call_id, in_request=True)


def read(exchange: Exchange, request: tuple[Request, list[Fault]] | None = None) -> Reading:
    """Decode an exchange. `request` is for a caller who has already read the same request."""
    protocol = PROTOCOLS[exchange.protocol]
    asked, request_faults = request or read_request(protocol, exchange.request)
    text = exchange.response_text
    streamed = is_stream(text, exchange.content_type)
    assembled, answer = Assembled({}), Answer()
    faults = []
    if exchange.broken:
        faults.append(Fault("cut-stream", f"The answer did not arrive whole: {exchange.broken}."))
    try:
        assembled = _assemble(protocol, text, asked) if streamed else Assembled(_parse(text, "the body"))
        faults += assembled.faults
        failed = exchange.status >= 400 and not streamed
        answer = _failure(assembled.body) if failed else protocol.decode_answer(assembled.body)
    except Malformed as error:
        if not any(fault.cause == "cut-stream" for fault in faults):
            message = f"The answer (status {exchange.status}) is not {protocol.name}: {error}."
            faults.append(Fault("malformed", message))
    return Reading(
        exchange, asked, answer, assembled.body, streamed, request_faults + faults, assembled.repeats
    )


def _parse(text: str, what: str) -> Any:
    try:
        return loads(text.removeprefix("\ufeff"))
    except ValueError:
        raise Malformed(f"{what} is not JSON: {brief(text)}") from None


def _assemble(protocol: Protocol, text: str, request: Request) -> Assembled:
    events, faults = [], []
    for name, data, ended in events_in(text):
        try:
            events.append(Event(name, DONE if data.startswith(DONE) else loads(data)))
        except ValueError:
            if not ended:
                faults.append(Fault("cut-stream", f"The stream breaks off inside an event: {brief(data)}."))
            elif name not in ("ping", "keepalive") and (data or protocol.family != MESSAGES.name):
                # OpenAI's SDKs stumble even over an empty one; Anthropic's go by the name.
                faults.append(Fault("malformed", f"An event is not JSON: {brief(data)}."))
    assembled = protocol.assemble(events, request)
    assembled.faults[:0] = faults
    return assembled


def _failure(body: Any) -> Answer:
    """Providers put an error's message in several places. It is well formed if it has one."""
    data: Json = body[0] if type(body) is list and len(body) == 1 else body
    if type(data) is dict:
        rest = data.copy()
        error = decode_error(rest.pop("error", None))
        if error and error.message:
            return Answer(error=error, extra=rest)
        if message := rest.pop("message", None) or rest.pop("detail", None):
            return Answer(error=Error(message if type(message) is str else brief(message)), extra=rest)
    raise Malformed(f"the error has no message: {brief(body)}")
