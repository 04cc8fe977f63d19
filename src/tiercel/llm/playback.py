"""Turns a reply into the bytes, pauses and cuts that the server then sends. No I/O."""

from itertools import pairwise

from msgspec import Struct, structs

from tiercel.config.llm import Call, Reply, Tokens
from tiercel.core.waiting import parse_duration
from tiercel.llm.form import UNPARSED, Answer, Error, Reasoning, Request, Text, ToolCall, Usage, portable
from tiercel.llm.protocol import Chunking, Event, Protocol
from tiercel.llm.reading import Reading
from tiercel.llm.script import Line
from tiercel.llm.wire import dumps, to_bytes

JSON = "application/json"
EVENTS = "text/event-stream"


class Wait(Struct, frozen=True):
    """A pause or a stall between two writes."""

    seconds: float | None
    """None is until it is released."""
    stall: bool = False


class Playback(Struct, frozen=True):
    """An HTTP response, with its timing."""

    status: int
    content_type: str
    steps: list[bytes | Wait]
    """The headers go out with the first bytes."""
    headers: dict[str, str] = {}
    split: bool = False
    """Each step is written on its own."""
    dropped: bool = False
    """The connection is dropped after the last step."""


def refusal(protocol: Protocol, status: int, message: str) -> Playback:
    """An error response that tells SDKs not to retry."""
    body = to_bytes(protocol.encode_error(Error(message), status))
    return Playback(status, JSON, [body], {"x-should-retry": "false"})


def _call(call: Call, default_id: str) -> ToolCall:
    as_it_is = call.as_object or type(call.arguments) is str
    arguments = {UNPARSED: call.arguments} if as_it_is else call.arguments
    return ToolCall(default_id if call.id is None else call.id, call.name, arguments)


def answer_of(reply: Reply, request: Request, number: int) -> Answer:
    """A reply in the common form. `number` counts the server's requests, and makes the ids."""
    thoughts = [Reasoning(reply.reasoning, reply.signature)] if reply.reasoning or reply.signature else []
    texts = [Text(reply.text)] if reply.text else []
    calls = [_call(call, f"call_{number}_{at}") for at, call in enumerate(reply.tool_calls, 1)]
    asked = sum(len(part.text) for part in request.parts(Text))
    said = len(reply.text + reply.reasoning) + sum(len(dumps(call.arguments)) for call in reply.tool_calls)
    tokens = reply.usage or Tokens(1 + asked // 4, 1 + said // 4)
    return Answer(
        (*thoughts, *texts, *calls),
        reply.stop or ("tool_calls" if reply.tool_calls else "end"),
        Usage(tokens.input, tokens.output, tokens.cached, reasoning_tokens=tokens.reasoning),
        id=f"scripted-{number}",
        model=request.model,
    )


def plan_playback(line: Line, protocol: Protocol, request: Request, number: int) -> Playback:
    """Plan the response that gives this reply in the request's protocol."""
    reply, recording = line.reply, line.recording
    status, cut = reply.status, reply.cut_after
    error = Error(reply.error or f"Scripted error {status}.")
    if recording is None:
        answer = answer_of(reply, request, number)
    elif _can_replay(recording, reply, protocol, request):
        exchange = recording.exchange
        content_type = exchange.content_type or (EVENTS if recording.streamed else JSON)
        body = exchange.response_text.encode("utf-8", "backslashreplace")
        return _with_timing(
            reply, exchange.status, content_type, [(body, True)], dropped=bool(exchange.broken)
        )
    else:
        is_native = recording.exchange.protocol == protocol.name
        answer = recording.answer if is_native else portable(recording.answer)
        if answer.error:
            status, error = max(recording.exchange.status, 400), Error(answer.error.message)
        if recording.exchange.status < 400 and (answer.error or answer.stop is None):
            status, cut = status and 500, 1 << 30 if cut is None else cut  # it broke off, and does so again
    if request.stream and (cut is not None or not status):
        events = list(protocol.stream(answer, request, Chunking(reply.chunk_size, reply.call_chunks)))
        if cut is not None:
            events = _first_pieces(events, cut) + ([protocol.error_event(error, status)] if status else [])
        frames = [(event.encode(), event.piece) for event in events]
        return _with_timing(
            reply, 200, EVENTS, frames, dropped=cut is not None and not (status or reply.cut_cleanly)
        )
    body = to_bytes(protocol.encode_error(error, status) if status else protocol.encode_answer(answer))
    halved = cut is not None and not status
    frames = [(body[: len(body) // 2] if halved else body, True)]
    return _with_timing(reply, status or 200, JSON, frames, dropped=halved and not reply.cut_cleanly)


def _can_replay(recording: Reading, reply: Reply, protocol: Protocol, request: Request) -> bool:
    """Whether the very bytes of the recording will do."""
    plain = structs.replace(reply, when=None, times=1, repeat=False, split_bytes=None, headers={})
    return (
        plain == Reply(recording=reply.recording)
        and recording.exchange.protocol == protocol.name
        and recording.exchange.status >= 200
        and (recording.streamed == request.stream or recording.exchange.status >= 400)
    )


def _first_pieces(events: list[Event], wanted: int) -> list[Event]:
    """Never the whole stream: with too few pieces, it stops at the last."""
    pieces = [at for at, event in enumerate(events) if event.piece][:wanted]
    return events[: pieces[-1] + 1 if pieces else 1]


def _with_timing(
    reply: Reply, status: int, kind: str, frames: list[tuple[bytes, bool]], *, dropped: bool
) -> Playback:
    stall_after = 0 if reply.stall_after is None and reply.stall_for else reply.stall_after
    pieces = [at for at, (_, piece) in enumerate(frames) if piece][:stall_after]
    stall_at = None if stall_after is None else pieces[-1] + 1 if pieces and kind == EVENTS else 0
    stall = Wait(parse_duration(reply.stall_for) if reply.stall_for else None, stall=True)
    steps: list[bytes | Wait] = []
    offset = 0
    for at, (frame, piece) in enumerate(frames):
        steps += [stall] if at == stall_at else []
        steps += [Wait(parse_duration(reply.pause))] if piece and reply.pause else []
        steps += _split(frame, offset, reply.split_bytes) if reply.split_bytes else [frame]
        offset += len(frame)
    steps += [stall] if stall_at == len(frames) else []
    steps += [Wait(parse_duration(reply.pause))] if dropped and reply.pause else []
    return Playback(status, kind, steps, reply.headers, bool(reply.split_bytes), dropped)


def _split(frame: bytes, offset: int, split: int | tuple[int, ...]) -> list[bytes]:
    """`offset` is where the frame starts in the body."""
    if isinstance(split, int):
        inside = list(range(-offset % split or split, len(frame), split))
    else:
        inside = sorted({at - offset for at in split if 0 < at - offset < len(frame)})
    return [frame[start:end] for start, end in pairwise([0, *inside, len(frame)])]
