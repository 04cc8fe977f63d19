"""The `[mock_llm]` table, and the replies that make up a script."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from tiercel.config.tables import Duration, Pattern, Table
from tiercel.core.waiting import parse_duration

Stop = Literal["end", "tool_calls", "length", "stop_sequence", "content_filter"]
CallChunks = Literal["pieces", "whole", "one-chunk", "interleaved"]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]


class When(Table, frozen=True):
    """The requests that a reply is for. Every key must match."""

    contains: str | None = None
    """Text in what the user said since the assistant last spoke, tool results included."""
    matches: Pattern | None = None
    """A regular expression, searched for in the same text as `contains`."""
    system: str | None = None
    """Text in the system prompt."""
    model: str | None = None
    """The model that was asked for."""
    protocol: str | None = None
    """The request's protocol, such as "openai-chat"."""
    tool: str | None = None
    """The name of a tool that the request offers."""
    tools: bool | None = None
    """Whether the request offers any tool."""
    tool_result: bool | None = None
    """Whether the request contains a tool result."""
    as_recorded: bool = False
    """The request's conversation matches the reply's recording."""

    def __post_init__(self) -> None:
        try:
            re.compile(self.matches or "")
        except re.error as error:
            raise ValueError(f'matches "{self.matches}" is not a regular expression: {error}') from None


class Call(Table, frozen=True):
    """A tool call."""

    name: str
    """The tool."""
    arguments: dict[str, Any] | str = {}
    """A table; or text, which is sent even if it is not JSON."""
    id: str | None = None
    """The default is a new one."""
    as_object: bool = False
    """Send the arguments as an object where the protocol wants a string, as some providers do."""


class Tokens(Table, frozen=True):
    """The usage to report."""

    input: Count = 0
    """All of the input, the cached part included."""
    output: Count = 0
    """All of the output, reasoning included."""
    cached: Count = 0
    """The part of the input that was read from a cache."""
    reasoning: Count = 0
    """The part of the output that was reasoning."""

    def __post_init__(self) -> None:
        if self.cached > self.input:
            raise ValueError("cached is part of input, so it cannot be larger")


class Reply(Table, frozen=True):
    """One answer. It is given in whichever protocol the request speaks, streamed or not."""

    text: str = ""
    """What the model says."""
    tool_calls: tuple[Call, ...] = ()
    """The tools that it calls."""
    reasoning: str = ""
    """The reasoning that comes before the text."""
    signature: str = ""
    """Opaque reasoning: Anthropic's signature, OpenAI's encrypted content."""
    stop: Stop | None = None
    """The default is "tool_calls" or "end", to suit the content."""
    usage: Tokens | None = None
    """The default is a token for every four characters."""
    recording: str | None = None
    """Instead of the keys above: an exchange file, whose answer is given."""
    status: Annotated[int, Meta(ge=400, le=599)] | None = None
    """Answer with this error. With `cut_after`, a stream gets it as its last event."""
    error: str = ""
    """The error's message."""
    headers: dict[str, str] = {}
    """Extra headers, such as retry-after."""
    when: When | None = None
    """Replies with `when` are tried first; the others are given in order."""
    times: Positive = 1
    """How many requests it answers."""
    repeat: bool = False
    """Give this reply any number of times."""
    chunk_size: Positive | None = None
    """Characters in each piece of a stream. The default is a word."""
    call_chunks: CallChunks = "pieces"
    """How a stream divides tool calls: in pieces, each whole, all in one chunk, or in alternating pieces."""
    split_bytes: Positive | tuple[Positive, ...] | None = None
    """Send the body this many bytes at a time, or split it at these offsets."""
    pause: Duration | None = None
    """The wait before each piece, and before a cut."""
    stall_after: Count | None = None
    """Stop sending after this many pieces; with 0, before the headers."""
    stall_for: Duration | None = None
    """The default is until it is released, or the client hangs up."""
    cut_after: Count | None = None
    """Drop the connection after this many pieces."""
    cut_cleanly: bool = False
    """With `cut_after`: end the HTTP response properly, so that only the protocol shows the cut."""

    def __post_init__(self) -> None:
        for duration in (self.pause, self.stall_for):
            if duration is not None:
                parse_duration(duration)
        content = self.text or self.tool_calls or self.reasoning or self.signature or self.stop or self.usage
        for wrong, message in (
            (self.recording and content, "a reply has either a recording or content of its own"),
            (self.when and self.when.as_recorded and not self.recording, "as_recorded needs a recording"),
            (self.error and not self.status, "error needs a status, such as 500"),
            (self.cut_cleanly and self.cut_after is None, "cut_cleanly needs cut_after"),
            (re.search(r"[^ -~]", "".join([*self.headers, *self.headers.values()])), "headers must be ASCII"),
        ):
            if wrong:
                raise ValueError(message)


class Script(Table, frozen=True):
    """A file of replies."""

    format: Literal[1] = 1
    replies: tuple[Reply, ...] = field(default=(), name="reply")


class MockLlm(Table, frozen=True):
    """The mock LLM server behind {mock_llm.url}."""

    replies: tuple[Reply, ...] = field(default=(), name="reply")
    """The replies to give."""
    files: tuple[str, ...] = ()
    """More replies: TOML scripts, recorded exchanges, or folders of exchanges."""
    match_recordings: bool = False
    """Give the recordings of `files` to the requests that they recorded, not in order."""
