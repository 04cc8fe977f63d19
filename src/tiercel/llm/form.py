"""The common form that every protocol is decoded into and encoded from.

`extra` holds the keys that the form does not model, as the wire had them, so nothing is dropped unseen.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import Struct, structs

from tiercel.config.llm import Stop

Json = dict[str, Any]
UNPARSED = "__unparsed__"
"""The only key of arguments that were not JSON text. Its value is what was there instead."""


class Record(Struct, frozen=True, kw_only=True, repr_omit_defaults=True, gc=False):
    """The base of all records, with the keys that they do not model."""

    extra: Json = {}


class Text(Record, frozen=True):
    """A piece of text."""

    text: str


class Reasoning(Record, frozen=True):
    """The model's thinking, apart from its answer."""

    text: str = ""
    opaque: str = ""
    """A signature or encrypted state, which the provider wants back unchanged."""


class Image(Record, frozen=True):
    """An image, by URL or inline."""

    url: str
    """A `data:` URL for inline bytes."""


class ToolCall(Record, frozen=True):
    """The model's call of a tool, with parsed arguments."""

    id: str
    name: str
    arguments: Any
    freeform: bool = False
    """A custom tool, whose input is any text."""


class ToolResult(Record, frozen=True):
    """What a tool returned for one call."""

    call_id: str
    parts: tuple["Part", ...]
    is_error: bool = False

    @property
    def text(self) -> str:
        """Its text parts, joined."""
        return text_of(self.parts)


class Other(Record, frozen=True):
    """A block, item or tool of a kind that the form does not model. All of it is in `extra`."""


Part = Text | Reasoning | Image | ToolCall | ToolResult | Other
P = TypeVar("P")


def text_of(parts: tuple[Part, ...]) -> str:
    """The text parts, joined."""
    return "".join([part.text for part in parts if type(part) is Text])


class Message(Record, frozen=True):
    """One message of a conversation."""

    role: str
    """"system", "user" or "assistant". Tool results are parts of a user's message."""
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        """Its text parts, joined."""
        return text_of(self.parts)


class Tool(Record, frozen=True):
    """A function that the model may call."""

    name: str
    description: str = ""
    schema: Json | None = None


class Request(Record, frozen=True):
    """A request in any protocol."""

    model: str = ""
    messages: tuple[Message, ...] = ()
    tools: tuple[Tool | Other, ...] = ()
    tool_choice: str | None = None
    """"auto", "none", "required", or "tool:NAME"."""
    parallel_tool_calls: bool | None = None
    stop: tuple[str, ...] = ()
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    stream: bool = False

    def parts(self, kind: type[P]) -> Iterator[P]:
        """Each part of this kind, in order, also inside tool results."""
        for message in self.messages:
            for part in message.parts:
                if isinstance(part, kind):
                    yield part
                elif type(part) is ToolResult:
                    yield from (inner for inner in part.parts if isinstance(inner, kind))

    def kept_waiting(self, *, turns_merge: bool) -> str | None:
        """The id of the first call after which the conversation goes on before its result has come."""
        waiting: dict[str, None] = {}
        for message in self.messages:
            for at, part in enumerate(message.parts):
                if type(part) is ToolResult:
                    waiting.pop(part.call_id, None)
                elif waiting and not (message.role == "assistant" and (at or turns_merge)):
                    return next(iter(waiting))
                elif type(part) is ToolCall:
                    waiting[part.id] = None
        return None

    def said_by(self, role: str) -> list[str]:
        """Each text in this role's messages."""
        messages = (message for message in self.messages if message.role == role)
        return [part.text for message in messages for part in message.parts if type(part) is Text]

    @property
    def system(self) -> str:
        """The system prompt."""
        return "\n".join(self.said_by("system"))

    @property
    def latest(self) -> tuple[Part, ...]:
        """What is new in this request: the user's parts since the assistant last spoke."""
        turn = max((at for at, one in enumerate(self.messages) if one.role == "assistant"), default=-1)
        return tuple(part for one in self.messages[turn + 1 :] if one.role == "user" for part in one.parts)

    @property
    def prompt(self) -> str:
        """The text of `latest`, tool results included."""
        return "\n".join(part.text for part in self.latest if isinstance(part, Text | ToolResult))

    @property
    def tool_names(self) -> list[str]:
        """The names of the offered functions."""
        return [tool.name for tool in self.tools if type(tool) is Tool]

    @property
    def tool_results(self) -> list[ToolResult]:
        """All tool results, in order."""
        return list(self.parts(ToolResult))


class Usage(Record, frozen=True):
    """Token counts."""

    input_tokens: int = 0
    """All of the input, cached or not, whichever way the protocol counts."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int | None = None
    total_tokens: int | None = None


class Error(Record, frozen=True):
    """An error that the provider returned."""

    message: str
    kind: str = ""


class Answer(Record, frozen=True):
    """A response in any protocol, streamed or not."""

    parts: tuple[Part, ...] = ()
    stop: Stop | str | None = None
    """A `Stop`, or the protocol's own word where none fits."""
    usage: Usage | None = None
    error: Error | None = None
    id: str = ""
    model: str = ""
    wire_stop: str | None = None
    """The protocol's own word: a `finish_reason`, `stop_reason` or `status`."""

    @property
    def text(self) -> str:
        """Its text parts, joined."""
        return text_of(self.parts)

    @property
    def reasoning(self) -> str:
        """Its reasoning, joined."""
        return "".join([part.text for part in self.parts if type(part) is Reasoning])

    @property
    def opaque_reasoning(self) -> list[str]:
        """The signatures or encrypted state of its reasoning."""
        return [part.opaque for part in self.parts if type(part) is Reasoning and part.opaque]

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Its tool calls, in order."""
        return [part for part in self.parts if type(part) is ToolCall]


R = TypeVar("R", bound=Record)


def portable(record: R) -> R:
    """A copy without what only its own protocol understands."""
    changes: Json = {"extra": {}}
    for name in record.__struct_fields__:
        value = getattr(record, name)
        if isinstance(value, Record):
            changes[name] = portable(value)
        elif isinstance(value, tuple) and value and isinstance(value[0], Record):
            changes[name] = tuple(portable(item) for item in value if type(item) is not Other)
    return structs.replace(record, **changes)
