"""Speeds up calls of a Python program, by forking one interpreter for each."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack

from tiercel.cli.execution import Call, Streams
from tiercel.cli.result import Result
from tiercel.core.waiting import Deadline
from tiercel.process import platform
from tiercel.process.platform.exchange import Exchange
from tiercel.process.supervised import Attempt, Exit, Process, Stream, WritableFolders

_SERVER = os.path.join(os.path.dirname(platform.__file__), "fork_server.py")
_PYTHON = re.compile(r"python[\d.]*")
_SWITCH = re.compile(r"-[BEIOPSbqsu]+")


def server_argv(words: Sequence[str]) -> list[str] | None:
    """How to start the fork server for a program, if it is a Python script or module."""
    if not _PYTHON.fullmatch(os.path.basename(words[0])):
        words = [*_interpreter_of(words[0]), *words]
    at = 1 + (os.path.basename(words[0]) == "env")
    if not words[at - 1 :] or not _PYTHON.fullmatch(os.path.basename(words[at - 1])):
        return None
    while at < len(words) and _SWITCH.fullmatch(words[at]):
        at += 1
    target = words[at:]
    is_program = len(target) == 2 if target[:1] == ["-m"] else len(target) == 1 and os.path.isfile(target[0])
    return [*words[:at], _SERVER, *target] if is_program else None


def _interpreter_of(script: str) -> list[str]:
    try:
        with open(script, "rb") as file:
            start = os.fsdecode(file.read(1024))
    except OSError:
        return []
    # Installers write this where the interpreter's path is long or has a space.
    if wrapped := re.match(r"""#!/bin/sh\n'''exec' (["']?)(/[^\n$]+?)\1 "\$0" "\$@"\n""", start):
        return [wrapped[2]]
    return start[2:].partition("\n")[0].split() if start.startswith("#!") else []


class ForkServer:
    """A running fork server.

    It is `ready` only if the program's start-up, which all calls share, had no effects.
    """

    def __init__(self, call: Call, writable: WritableFolders) -> None:
        self._call = call
        self._streams = Streams(3)
        self._ends = ExitStack()
        (calls, self._calls), (answers, answering) = os.pipe(), os.pipe()
        self._ends.callback(os.close, self._calls)
        replies = self._ends.enter_context(os.fdopen(answers, "rb", buffering=0))
        try:
            self._process = process = Process(
                call.argv,
                cwd=call.cwd,
                env=call.env,
                stderr=Stream.PIPE,
                fds={3: calls, 4: answering},
                writable=writable,
            )
        finally:
            os.close(calls)
            os.close(answering)
        pipes = [self._ends.enter_context(pipe) for pipe in (process.stdout, process.stderr)]
        self._ends.callback(process.stop, 0)
        self._exchange = Exchange([*pipes, replies], self._streams.add)
        self.ready = bool(self._answer()) and not process.attempts()
        self._banner = self._streams.take(0), self._streams.take(1)

    def _answer(self) -> bytes:
        deadline, streams = Deadline(self._call.timeout), self._streams
        while not streams.parts[2] and streams.size <= self._call.most_output and not deadline.expired:
            self._exchange.step(deadline.remaining)
        answer = streams.take(2)
        while answer and streams.size <= self._call.most_output and self._exchange.step(0):
            pass
        return answer if streams.size <= self._call.most_output else b""

    def run(self, words: Sequence[str]) -> tuple[Result, list[Attempt]] | None:
        """Run one call, whose `words` start with the program's name.

        None means that the server is no longer usable.
        """
        started = time.perf_counter()
        line = b"".join(os.fsencode(word) + b"\0" for word in words[1:]).hex()
        try:
            os.write(self._calls, f"{line}\n".encode())
        except BrokenPipeError:
            return None
        if not (answer := self._answer()):
            return None
        stdout, stderr = (self._banner[place] + self._streams.take(place) for place in (0, 1))
        result = Result(words, Exit(int(answer)), stdout, stderr, time.perf_counter() - started)
        return result, self._process.attempts()

    def close(self) -> None:
        """Stop the server, and close its pipes."""
        self._ends.close()
