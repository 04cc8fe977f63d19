"""Chooses the reply to a request. No I/O, but for reading the files of a script."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from msgspec import Struct, to_builtins

from tiercel.config.llm import MockLlm, Reply, Script, When
from tiercel.core.errors import UsageError
from tiercel.core.files import shown
from tiercel.core.validation import convert, read_toml, too_deep
from tiercel.llm import protocols
from tiercel.llm.exchange import exchange_files, is_json, nothing_in, read_exchange
from tiercel.llm.form import Image, Request, Text, ToolCall, ToolResult
from tiercel.llm.reading import Reading, read
from tiercel.llm.wire import brief

Condition = Callable[[Request], object]
Gist = list[tuple[str, object]]


def read_recording(path: Path) -> Reading:
    """Read and decode an exchange file."""
    try:
        return read(read_exchange(path))
    except RecursionError:
        raise too_deep(shown(path)) from None


def named_files(paths: Iterable[Path]) -> Iterator[Path]:
    """The files, and the exchanges in the folders. An empty folder is an error."""
    for path in paths:
        if not (files := exchange_files(path)):
            raise UsageError(nothing_in(path))
        yield from files


class Line(Struct, frozen=True):
    """A reply that is ready to be given."""

    reply: Reply
    recording: Reading | None = None
    condition: Condition | None = None

    @classmethod
    def of(cls, reply: Reply, folder: Path, condition: Condition | None = None) -> "Line":
        """Validate a reply, and load its recording from `folder`."""
        if reply.when and reply.when.protocol:
            protocols.named(reply.when.protocol, "when")
        return cls(reply, read_recording(folder / reply.recording) if reply.recording else None, condition)

    def fits(self, protocol: str, request: Request) -> bool:
        """Whether the request meets all of its conditions."""
        when = self.reply.when or When()
        has_result = any(type(part) is ToolResult for part in request.latest)
        return bool(
            (when.contains is None or when.contains in request.prompt)
            and (when.matches is None or re.search(when.matches, request.prompt))
            and (when.system is None or when.system in request.system)
            and (when.tool is None or when.tool in request.tool_names)
            and when.model in (None, request.model)
            and when.protocol in (None, protocol)
            and when.tools in (None, bool(request.tools))
            and when.tool_result in (None, has_result)
            and (self.condition is None or self.condition(request))
        )


def _gist(request: Request) -> Gist:
    """A conversation without its ids, and without what depends on the protocol."""
    gist: Gist = []
    for message in request.messages:
        for part in message.parts:
            if isinstance(part, Text | ToolResult):
                gist.append((message.role, part.text))
            elif isinstance(part, ToolCall | Image):
                gist.append((part.name, part.arguments) if isinstance(part, ToolCall) else ("", part.url))
    return gist


def lines_in(paths: Iterable[Path], *, match_recordings: bool) -> list[Line]:
    """The replies in TOML scripts, exchange files and folders of them."""
    lines = []
    for file in named_files(paths):
        if is_json(file.name):
            when = When(as_recorded=True) if match_recordings else None
            replies = [Reply(recording=file.name, when=when, repeat=match_recordings)]
        else:
            replies = list(convert(read_toml(file), Script, shown(file)).replies)
        if not replies:
            raise UsageError(f"{shown(file)}: has no [[reply]], so it is not a script.")
        lines += [Line.of(reply, file.parent) for reply in replies]
    return lines


def configured_lines(table: MockLlm, root: Path) -> list[Line]:
    """The replies that [mock_llm] defines or names."""
    files = lines_in((root / name for name in table.files), match_recordings=table.match_recordings)
    return [*(Line.of(reply, root) for reply in table.replies), *files]


class Cursor:
    """What is left of a script."""

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self.lines: list[Line] = []
        self.uses: list[int] = []
        self.matching: dict[int, Gist | None] = {}
        """The lines that have a condition, each with the conversation that it waits for, if any."""
        self._in_order: deque[int] = deque()
        for line in lines:
            self.add(line)

    def add(self, line: Line) -> None:
        """Append a reply."""
        number, when = len(self.lines), line.reply.when
        self.lines.append(line)
        self.uses.append(0)
        if when is None and line.condition is None:
            self._in_order.append(number)
        else:
            recorded = when and when.as_recorded and line.recording
            self.matching[number] = _gist(recorded.request) if recorded else None

    def take(self, protocol: str, request: Request) -> Line | None:
        """Use up the first reply whose condition matches, or else the next one without a condition."""
        asked = _gist(request) if self.matching else None
        fitting = (
            number
            for number, gist in self.matching.items()
            if gist in (None, asked) and self.lines[number].fits(protocol, request)
        )
        number = next(chain(fitting, self._in_order), None)
        if number is None:
            return None
        line = self.lines[number]
        self.uses[number] += 1
        if self.uses[number] == line.reply.times and not line.reply.repeat:
            if number in self.matching:
                del self.matching[number]
            else:
                self._in_order.popleft()
        return line

    @property
    def unused(self) -> list[Reply]:
        """The replies that were never given."""
        return [line.reply for line, uses in zip(self.lines, self.uses, strict=True) if not uses]


def why_none(*cursors: Cursor) -> str:
    """Explain why no reply matched."""
    waiting = [cursor.lines[number] for cursor in cursors for number in cursor.matching]
    if not waiting:
        spent = any(any(cursor.uses) for cursor in cursors)
        return "Every reply is used up; repeat = true keeps one." if spent else "The script is empty."
    conditions = [
        "a function" if one.condition else brief(to_builtins(one.reply.when)) for one in waiting[:5]
    ]
    return f"The replies that are left wait for: {', '.join(conditions)}{', ...' if waiting[5:] else '.'}"
