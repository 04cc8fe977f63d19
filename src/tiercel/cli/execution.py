"""Runs one command to its end: feeds it, answers its prompts, and keeps its output."""

import os
import re
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from msgspec import Struct

from tiercel.cli.result import Result
from tiercel.core.errors import Unproven
from tiercel.core.files import MIB
from tiercel.core.text import strip_styles
from tiercel.core.waiting import Deadline
from tiercel.process.platform.exchange import Exchange, open_terminal
from tiercel.process.supervised import Attempt, Process, Stream, WritableFolders

_PATIENCE_WITH_WATCHED_DAEMONS = 1.5
_LAST_OUTPUT = 1.0
"""How long output may take to arrive once the command has ended."""
_WHERE_IS_THE_CURSOR, _IN_THE_CORNER = b"\x1b[6n", b"\x1b[24;80R"

Prompt = str | re.Pattern[str]


class Call(Struct, frozen=True):
    """Everything that is needed to run a command once."""

    argv: Sequence[str]
    words: Sequence[str]
    """How messages show it."""
    cwd: Path
    env: Mapping[str, str]
    timeout: float
    stdin: bytes | None = None
    answers: Sequence[tuple[Prompt, str]] | None = None
    """With these, even none, it runs on a terminal."""
    most_output: int = 256 * MIB


class Streams:
    """The output of several pipes, with its total size."""

    def __init__(self, count: int) -> None:
        self.parts: list[list[bytes]] = [[] for _ in range(count)]
        self.size = 0

    def add(self, place: int, chunk: bytes) -> None:
        """Append a chunk to one stream."""
        self.parts[place].append(chunk)
        self.size += len(chunk)

    def take(self, place: int) -> bytes:
        """Remove and return one stream's output so far."""
        data, self.parts[place] = b"".join(self.parts[place]), []
        self.size -= len(data)
        return data


class _Dialogue:
    """Gives each answer once its prompt has appeared, in order.

    It also says where the cursor is, as any terminal does: prompt libraries wait for that.
    """

    def __init__(self, answers: Iterable[tuple[Prompt, str]]) -> None:
        self.waiting = deque(answers)
        self._unread = self._last = b""

    def reply(self, chunk: bytes) -> bytes:
        recent = self._last + chunk
        self._last = recent[1 - len(_WHERE_IS_THE_CURSOR) :]
        return _IN_THE_CORNER * recent.count(_WHERE_IS_THE_CURSOR) + self._answer(chunk)

    def _answer(self, chunk: bytes) -> bytes:
        self._unread = (self._unread + chunk)[-1 << 17 :]
        if self.waiting:
            prompt, answer = self.waiting[0]
            text = strip_styles(self._unread.decode("utf-8", "replace"))
            if prompt in text if isinstance(prompt, str) else prompt.search(text):
                self.waiting.popleft()
                self._unread = b""
                return f"{answer}\r".encode()
        return b""


def execute(call: Call, writable: WritableFolders | None = None) -> tuple[Result, list[Attempt]]:
    """Run the call. Under the guard, also return what it attempted."""
    started, streams, dialogue = time.perf_counter(), Streams(2), _Dialogue(call.answers or ())

    def receive(place: int, chunk: bytes) -> None:
        streams.add(place, chunk)
        if call.answers is not None and (reply := dialogue.reply(chunk)):
            exchange.send(sources[0], reply, close=False)

    with ExitStack() as stack:
        process, sources = _start(call, writable, stack)
        exchange = Exchange(sources, receive)
        if call.stdin is not None:
            exchange.send(stack.enter_context(process.stdin), call.stdin, close=True)
        stack.callback(process.stop, 0)  # before the pipes close, which on Windows waits for their readers
        cut_short = _follow(process, exchange, streams, call)
        ending = process.stop(1) if cut_short else process.wait()
        while exchange.open and streams.size <= call.most_output and exchange.step(_LAST_OUTPUT):
            pass
    if streams.size > call.most_output:
        cut_short = f"printed more than the limit of {call.most_output // MIB} MiB"
        streams.parts = [parts[-16:] for parts in streams.parts]  # only the ends
    if dialogue.waiting:
        prompt = dialogue.waiting[0][0]
        unseen = f'never showed the prompt "{prompt if isinstance(prompt, str) else prompt.pattern}"'
        cut_short = f"{cut_short or f'ended with {ending}'}, and {unseen}"
    seconds = time.perf_counter() - started
    result = Result(call.words, ending, streams.take(0), streams.take(1), seconds, cut_short)
    return result, process.attempts() if writable else []


def _start(call: Call, writable: WritableFolders | None, stack: ExitStack) -> tuple[Process, list[IO[bytes]]]:
    def start(stdin: Stream | int, output: Stream | int) -> Process:
        return Process(
            call.argv,
            cwd=call.cwd,
            env=call.env,
            stdin=stdin,
            stdout=output,
            stderr=output,
            linger=_PATIENCE_WITH_WATCHED_DAEMONS if writable else 0.25,
            tty=call.answers is not None,
            writable=writable,
        )

    if call.answers is None:
        process = start(Stream.NULL if call.stdin is None else Stream.PIPE, Stream.PIPE)
        return process, [stack.enter_context(process.stdout), stack.enter_context(process.stderr)]
    try:
        ours, theirs = open_terminal()
    except OSError as error:
        raise Unproven(f"Could not open a terminal: {error.strerror}.") from None
    stack.enter_context(ours)
    try:
        return start(theirs, theirs), [ours]
    finally:
        os.close(theirs)


def _follow(process: Process, exchange: Exchange, streams: Streams, call: Call) -> str:
    """Until it ends, or else say why it must be ended."""
    deadline = Deadline(call.timeout)
    while not deadline.expired:
        if streams.size > call.most_output:
            return "printed too much"
        if exchange.busy and exchange.step(min(deadline.remaining, 0.25)):
            continue
        if process.poll(0 if exchange.busy else deadline.remaining):
            return ""
    return f"did not finish within {deadline}"
