"""Runs the `tiercel` command in a subprocess, because the server's stdout belongs to the protocol."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from tiercel.core.errors import Unproven
from tiercel.core.text import shorten
from tiercel.core.verdicts import Report
from tiercel.process import environment, scratch
from tiercel.process.logs import Log
from tiercel.process.supervised import Process, Stream
from tiercel.report import json_report

_POLL = 0.25
_POLLS_PER_REPORT = 8
_GRACE = 10

Progress = Callable[[float, str], Awaitable[None]]
"""Takes the seconds so far, and the latest line of output."""


async def tiercel(root: Path, words: Sequence[str], progress: Progress) -> tuple[int, Report]:
    """Run it, and return its exit code and report. Cancelling the call stops it."""
    argv = [sys.executable, "-P", "-m", "tiercel", *words, "--json"]
    log = Log()
    with scratch.folder() as folder:
        answer = folder / "report.json"
        with answer.open("wb") as file:
            env, output = environment.inherited(), file.fileno()
            process = Process(argv, cwd=root, env=env, stdout=output, stderr=Stream.PIPE)
        log.follow(process.stderr)
        try:
            polls = 0
            while not (ended := await run_sync(process.poll, _POLL)):
                polls += 1
                if polls % _POLLS_PER_REPORT == 0:
                    await progress(polls * _POLL, shorten(log.tail(1), 200))
        finally:
            with anyio.CancelScope(shield=True):
                await run_sync(process.stop, _GRACE)
                log.close()
        if not answer.stat().st_size:
            raise Unproven(f"tiercel {words[0]} gave no report ({ended}).\n{log.tail()}")
        return ended.code, await run_sync(json_report.read, answer)
