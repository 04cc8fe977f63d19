"""Compares the tool calls that arrived with those that were sent."""

from collections.abc import Iterator

from tiercel.llm.faults import Fault
from tiercel.llm.form import UNPARSED, Answer, Json, ToolCall
from tiercel.llm.wire import brief, contrast, is_unparsed, quoted
from tiercel.parity.diff import same


def _shown(call: ToolCall) -> str:
    return quoted(call.arguments[UNPARSED]) if is_unparsed(call.arguments) else brief(call.arguments)


def outline(answer: Answer) -> Json:
    """An answer's text and calls, for a message."""
    return {"text": answer.text, "tool_calls": [[call.name, call.arguments] for call in answer.tool_calls]}


def _pairs(sent: list[ToolCall], got: list[ToolCall]) -> list[tuple[int, ToolCall | None, ToolCall | None]]:
    """By position if none is missing. Otherwise by id, which a gateway may have changed, then by content."""
    if len(sent) == len(got):
        return [(at, *pair) for at, pair in enumerate(zip(sent, got, strict=True))]
    partners: dict[int, ToolCall] = {}
    left = list(got)
    for fields in (("id",), ("name", "arguments"), ("name",)):
        for at, call in enumerate(sent):
            alike = (one for one in left if all(getattr(one, name) == getattr(call, name) for name in fields))
            if at not in partners and (partner := next(alike, None)):
                partners[at] = partner
                left.remove(partner)
    paired = [(at, call, partners.get(at)) for at, call in enumerate(sent)]
    return [*paired, *((got.index(call), None, call) for call in left)]


def call_faults(sent: list[ToolCall], got: list[ToolCall], sender: str, receiver: str) -> Iterator[Fault]:
    """The calls that were lost, invented or changed on the way."""
    for at, call, other in _pairs(sent, got):
        path = f"tool_calls[{at}]"
        if call is None and other:
            message = f'The {receiver} got a call that was never made: "{other.name}" with {_shown(other)}.'
            yield Fault("tool-call", message, path, None, {"name": other.name, "arguments": other.arguments})
        elif call and other is None:
            lost = f'Call {at + 1} of {len(sent)}, "{call.name}" with {_shown(call)}, is lost'
            message = f"{lost}: the {receiver} got {len(got)}."
            yield Fault("tool-call", message, path, {"name": call.name, "arguments": call.arguments})
        elif call and other and call.name != other.name:
            message = f'The {sender} called "{call.name}", but the {receiver} got "{other.name}".'
            yield Fault("tool-call", message, f"{path}.name", call.name, other.name)
        elif call and other and not same(call.arguments, other.arguments):
            made, arrived = contrast(call.arguments, other.arguments)
            if is_unparsed(call.arguments) or is_unparsed(other.arguments):
                made, arrived = _shown(call), _shown(other)
            message = f'The {sender} called "{call.name}" with {made}, but the {receiver} got {arrived}.'
            yield Fault("tool-arguments", message, f"{path}.arguments", call.arguments, other.arguments)
