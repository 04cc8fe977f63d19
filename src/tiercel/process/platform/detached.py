"""Starts a process that outlives us, our terminal and our ssh session."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path


def start_detached(argv: Sequence[str], *, cwd: Path, env: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """All its output comes through the pipe in `stdout`."""

    def start(flags: int = 0) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=flags,
        )

    if sys.platform == "win32":
        # A hidden console of its own, through which it can send its children Ctrl-Break.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        with suppress(PermissionError):  # sshd's job lets a process leave, but not every job does
            return start(flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        return start(flags)
    return start()
