"""Asks git, under the supervisor and with a timeout: its hooks and helpers are the user's programs."""

import os
from pathlib import Path

from tiercel.core.errors import Unproven

TIMEOUT = 60
# A hook's variables name its own repository by a relative path, which is wrong from any other folder.
_OF_A_HOOK = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")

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

    env = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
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
