"""What a protocol must be able to do. `tiercel.llm.protocols` has the three that are built in."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct, structs

from tiercel.config.llm import CallChunks
from tiercel.llm.faults import Fault
from tiercel.llm.form import Answer, Error, Json, Request
from tiercel.llm.wire import arguments_text, opened, take, to_bytes

Feature = Literal["stop-sequences", "error-flag", "reasoning", "opaque-reasoning"]
DONE = "[DONE]"
CREATED = 1_767_225_600
"""The time on every scripted answer, so that two runs give the same bytes."""
_MOST_FAULTS = 200
"""Past these, the rest of a stream is not read."""


class Event(Struct, frozen=True, gc=False):
    """One server-sent event."""

    name: str
    data: Any
    """An object, or `DONE`."""
    piece: bool = False
    """It carries content. Stalls and cuts count these, so that they fall alike in every protocol."""

    def encode(self) -> bytes:
        """Its bytes on the wire."""
        data = DONE.encode() if self.data == DONE else to_bytes(self.data)
        return (f"event: {self.name}\n".encode() if self.name else b"") + b"data: " + data + b"\n\n"


class Assembler:
    """Rebuilds an answer from a stream of typed events: `add` takes each in turn, then `finish` is called."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.error: Any = None

    def _fault(
        self, cause: str, message: str, path: str = "", expected: Any = None, found: Any = None
    ) -> None:
        self.faults.append(Fault(cause, message, path, expected, found))

    def _misplaced(self, message: str) -> None:
        self._fault("stream-delta", message)

    def _unbalanced(self, message: str) -> None:
        self._fault("stream-balance", message, "events")

    def add(self, kind: str, data: Json, event: Event) -> None:
        """Take in an event that is not an error. `data` is a copy of its data, without the type."""
        raise NotImplementedError

    def finish(self) -> "Assembled":
        """The whole answer, with the stream's faults."""
        raise NotImplementedError

    @classmethod
    def assemble(cls, events: list[Event], _: Request) -> "Assembled":
        """Assemble a stream, giving up after too many faults."""
        assembler = cls()
        for event in events:
            if len(assembler.faults) > _MOST_FAULTS:
                break
            if event.data != DONE:
                data = opened(event.data, "an event")
                kind = take(data, "type", str, event.name)
                if kind == "error" or data.get("error"):
                    assembler.error = data.get("error") or data
                else:
                    assembler.add(kind, data, event)
        else:
            return assembler.finish()
        faults = [*assembler.faults, Fault("stream-delta", f"The stream has over {_MOST_FAULTS} faults.")]
        return structs.replace(assembler.finish(), faults=faults)


class Chunking(Struct, frozen=True):
    """How an answer is divided into deltas."""

    size: int | None = None
    calls: CallChunks = "pieces"

    def text(self, text: str) -> Iterator[str]:
        """Split a text into pieces of `size`, or else into words."""
        if self.size:
            return (text[start : start + self.size] for start in range(0, len(text), self.size))
        return iter(re.findall(r"\s*\S+|\s+", text))

    def arguments(self, arguments: Any) -> list[Any]:
        """Split a tool call's arguments into deltas."""
        text = arguments_text(arguments)
        if self.calls in ("whole", "one-chunk") or type(text) is not str:
            return [text]
        return list(Chunking(self.size or 8).text(text))


class Assembled(Struct, frozen=True):
    """A stream, as the body that the same answer has when it is not streamed."""

    body: Json
    faults: list[Fault] = []
    repeats: dict[str, tuple[str, str]] = {}
    """For a call whose id or name came more than once: the id and name that the official SDK makes of it."""


class Marks(Struct, frozen=True):
    """What gives a protocol away in a log that does not name it."""

    is_request: Callable[[Json], bool]
    is_answer: Callable[[Json], bool]
    in_stream: str
    """A text that each of its streams contains."""


class Protocol(Struct, frozen=True, kw_only=True):
    """The functions that decode, encode and stream one LLM API. Decoders raise `Malformed`."""

    name: str
    family: str = ""
    """The built-in protocol that it is, or is a dialect of."""
    path: str
    decode_request: Callable[[Any], Request]
    encode_request: Callable[[Request], Json]
    decode_answer: Callable[[Any], Answer]
    encode_answer: Callable[[Answer], Json]
    encode_error: Callable[[Error, int], Json]
    assemble: Callable[[list[Event], Request], Assembled]
    stream: Callable[[Answer, Request, Chunking], Iterable[Event]]
    error_event: Callable[[Error, int], Event]
    continued: Callable[[Json, Json, Json], Json]
    """From a request, its answer and a further request: the one that a client sends on its next turn."""
    headers: Callable[[str], dict[str, str]] = lambda key: {"authorization": f"Bearer {key}"}
    """The headers that carry an API key."""
    carries: frozenset[Feature] = frozenset()
    """What its specification has a place for."""
    objections: Callable[[Request], Iterable[str]] = lambda _: ()
    """Why a real provider would refuse a request that decodes well."""
    foreign_stops: tuple[str, ...] = ()
    """Other protocols' stop reasons, which a gateway must not leak into this one."""
    marks: Marks | None = None
    judge_keys: Callable[[Json], dict[str, Json]] = lambda _: {}
    """Optional keys that ask for a reply in a named schema, by the word with which a server refuses them."""
    newer_keys: dict[str, str] = {}
    """For each name that some models insist on, the request's key that it replaces."""

    def but(self, **changes: Any) -> "Protocol":
        """A dialect of this protocol."""
        return structs.replace(self, **changes)
