"""Asks git, under the supervisor and with a timeout: its hooks and helpers are the user's programs."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tiercel.core.errors import Unproven

TIMEOUT = 60
# A hook's variables name its own repository by a relative path, which is wrong from any other folder.
_OF_A_HOOK = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
_TIMEOUT_AHEAD = 10
# The shell kills git and its helpers when its stdin closes, as it does however Tiercel ends.
_WATCHED = 'git "$@" </dev/null 2>/dev/null && printf + & exec >&- 2>/dev/null; read -r _; kill -s KILL 0'

_interrupted = False


def interrupt() -> None:
    """Stop waiting for a slow git. Safe in a signal handler."""
    global _interrupted
    _interrupted = True


def ask(folder: Path | str, *arguments: str) -> bytes | None:
    """What git printed, or None if it is not installed or refuses, as it does outside a repository."""
    from tiercel.core.waiting import Deadline
    from tiercel.process import scratch
    from tiercel.process.supervised import CannotStart, Process, Stream

    env = _environment()
    deadline = Deadline(TIMEOUT)
    with scratch.folder() as private, (private / "answer").open("wb") as answer:
        try:
            process = Process(
                ["git", *arguments], cwd=Path(folder), env=env, stdout=answer.fileno(), stderr=Stream.NULL
            )
        except CannotStart:
            return None
        with process:
            while (ended := process.poll(0.5)) is None:
                if _interrupted:
                    raise Unproven("interrupted")
                if deadline.expired:
                    raise Unproven(
                        f'"git {arguments[0]}" did not answer within {deadline} in {folder}\n'
                        'Check that "git status" works there.'
                    )
        return None if ended.code else (private / "answer").read_bytes()


def ask_ahead(folder: str, *arguments: str) -> Callable[[], bytes | None]:
    """Start a question that only reads, and return what waits for its answer. That is None if git is slow.

    A shell stands in for the supervisor, whose start would add a third to a cached run.
    """
    arguments = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-C", folder, *arguments)
    if sys.platform == "win32":
        answer = None
        with suppress(Unproven):
            answer = ask(folder, *arguments)
        return lambda: answer
    (stdin, lifeline), (output, stdout) = os.pipe(), os.pipe()
    placed = [(os.POSIX_SPAWN_DUP2, stdin, 0), (os.POSIX_SPAWN_DUP2, stdout, 1)]
    argv, shell = ["sh", "-c", _WATCHED, "sh", *arguments], 0
    with suppress(OSError):
        shell = os.posix_spawn("/bin/sh", argv, _environment(), file_actions=placed, setpgroup=0)
    os.close(stdin)
    os.close(stdout)

    def wait() -> bytes | None:
        try:
            answer = _read_all(output)
        finally:
            os.close(output)
            with suppress(OSError):
                if shell:
                    os.killpg(shell, 9)
                    os.waitpid(shell, 0)
            os.close(lifeline)
        return answer[:-1] if answer.endswith(b"+") else None

    return wait


def _read_all(pipe: int) -> bytes:
    """Empty if it takes too long."""
    if sys.platform != "win32":  # which never gets here
        os.set_blocking(pipe, False)
    parts: list[bytes] = []
    end = time.monotonic() + _TIMEOUT_AHEAD
    while parts[-1:] != [b""]:
        try:
            parts.append(os.read(pipe, 1 << 16))
        except BlockingIOError:
            if _interrupted or time.monotonic() > end:
                return b""
            time.sleep(0.0005)
    return b"".join(parts)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}


def top_of(folder: str) -> str | None:
    """The nearest folder, from this absolute one up, that is the top of a checkout."""
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def index_of(top: str) -> str:
    """The file in which a checkout lists what it tracks. In a worktree or submodule, `.git` only points."""
    home = Path(top, ".git")
    if home.is_file():
        home = Path(top, os.fsdecode(home.read_bytes()).removeprefix("gitdir:").strip())
    return str(home / "index")
