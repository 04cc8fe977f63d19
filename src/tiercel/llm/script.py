"""Chooses the reply to a request. No I/O, but for reading the files of a script."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct, to_builtins

from tiercel.core.config.llm import MockLlm, Reply, Script, When
from tiercel.core.files import shown
from tiercel.core.records import convert, read_toml
from tiercel.llm import protocols
from tiercel.llm.exchange import exchange_files, read_exchange
from tiercel.llm.form import Image, Request, Text, ToolCall, ToolResult
from tiercel.llm.reading import Reading, read
from tiercel.llm.wire import brief

Condition = Callable[[Request], object]


class Line(Struct, frozen=True):
    """A reply that is ready to be given."""

    reply: Reply
    recording: Reading | None = None
    condition: Condition | None = None

    @classmethod
    def of(cls, reply: Reply, folder: Path, condition: Condition | None = None) -> "Line":
        if reply.when and reply.when.protocol:
            protocols.named(reply.when.protocol, "when")
        return cls(
            reply, read(read_exchange(folder / reply.recording)) if reply.recording else None, condition
        )

    def fits(self, protocol: str, request: Request) -> bool:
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
            and not (when.as_recorded and self.recording and _gist(self.recording.request) != _gist(request))
            and (self.condition is None or self.condition(request))
        )


def _gist(request: Request) -> list[tuple[str, object]]:
    """A conversation without its ids, and without what depends on the protocol."""
    gist: list[tuple[str, object]] = []
    for message in request.messages:
        for part in message.parts:
            if isinstance(part, Text | ToolResult):
                gist.append((message.role, part.text))
            elif isinstance(part, ToolCall | Image):
                gist.append((part.name, part.arguments) if isinstance(part, ToolCall) else ("", part.url))
    return gist


def lines_in(paths: Iterable[Path], *, match_recordings: bool) -> list[Line]:
    lines = []
    for file in (file for path in paths for file in exchange_files(path)):
        if file.suffix == ".json":
            when = When(as_recorded=True) if match_recordings else None
            replies = [Reply(recording=file.name, when=when, repeat=match_recordings)]
        else:
            replies = list(convert(read_toml(file), Script, shown(file)).replies)
        lines += [Line.of(reply, file.parent) for reply in replies]
    return lines


def configured_lines(table: MockLlm, root: Path) -> list[Line]:
    files = lines_in((root / name for name in table.files), match_recordings=table.match_recordings)
    return [*(Line.of(reply, root) for reply in table.replies), *files]


class Cursor:
    """What is left of a script."""

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self._lines = list(lines)
        self._left = dict(enumerate(line.reply.times for line in self._lines))
        self._used: set[int] = set()

    def add(self, line: Line) -> None:
        self._left[len(self._lines)] = line.reply.times
        self._lines.append(line)

    def take(self, protocol: str, request: Request) -> Line | None:
        in_order = None
        for number in self._left:
            line = self._lines[number]
            if line.reply.when is None and line.condition is None:
                in_order = number if in_order is None else in_order
            elif line.fits(protocol, request):
                return self._spend(number)
        return None if in_order is None else self._spend(in_order)

    def _spend(self, number: int) -> Line:
        line = self._lines[number]
        self._used.add(number)
        if not line.reply.repeat:
            self._left[number] -= 1
            if not self._left[number]:
                del self._left[number]
        return line

    @property
    def unused(self) -> list[Reply]:
        return [self._lines[number].reply for number in self._left if number not in self._used]

    @property
    def waiting(self) -> list[Line]:
        return [self._lines[number] for number in self._left]

    @property
    def spent(self) -> bool:
        return bool(self._used)


def why_none(*cursors: Cursor) -> str:
    waiting = [line for cursor in cursors for line in cursor.waiting]
    if not waiting:
        spent = any(cursor.spent for cursor in cursors)
        return "Every reply is used up; repeat = true keeps one." if spent else "The script is empty."
    conditions = [
        "a function" if one.condition else brief(to_builtins(one.reply.when)) for one in waiting[:5]
    ]
    return f"The replies that are left wait for: {', '.join(conditions)}{', ...' if waiting[5:] else '.'}"
