"""Supervised processes: when one ends, or Tiercel does, so does everything that it started."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from enum import Enum
from pathlib import Path
from typing import IO, Self

from msgspec import Struct

from tiercel.core.errors import Unproven
from tiercel.core.verdicts import Leak
from tiercel.core.waiting import LONGEST_BLOCK, Deadline
from tiercel.process import scratch
from tiercel.process.platform.launch import Launch

_WINDOWS_STATUS = 0x80000000
"""Exit codes from here on are known by their hex, such as 0xC0000005 for a crash."""


class Stream(Enum):
    """Where a standard stream of a child is connected."""

    PIPE = "a pipe to us"
    NULL = "the null device"
    STDOUT = "wherever stdout goes"


class CannotStart(Unproven):
    """A program or its folder is missing, or the system refused to run it."""


class WritableFolders(Struct, frozen=True):
    """Where a guarded command may write: real paths below the scratch root. Only for Linux."""

    watched: tuple[Path, ...]
    ignored: tuple[Path, ...]
    """The first is its temporary folder."""
    listening: bool = True
    """Without it, nothing is logged, and only what Landlock can stop is stopped."""


class Attempt(Struct, frozen=True):
    """Something that a guarded command tried, such as ("connect to", "127.0.0.1:80")."""

    action: str
    target: str
    refused: bool


class Exit(Struct, frozen=True):
    """How a command ended, and the processes that it left running."""

    code: int
    """Negative for a signal."""
    leaks: tuple[Leak, ...] = ()

    def __str__(self) -> str:
        with suppress(ValueError):
            if self.code:
                return f"killed by {signal.Signals(-self.code).name}"
        return f"exit 0x{self.code:X}" if self.code >= _WINDOWS_STATUS else f"exit {self.code}"

    def is_command_not_found(self, output: str) -> bool:
        """Whether sh or cmd.exe, on any machine, gave up for lack of a program."""
        lines = output.split("\n")
        if self.code == 1:
            return "is not recognized as an internal or external command" in "".join(lines[-3:])
        return self.code == 9009 or (self.code == 127 and "not found" in lines[-1])


def find_program(name: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    """The file that a shell in `cwd` would run for `name`."""
    name = os.path.join(cwd, name) if os.path.dirname(name) else name
    if sys.platform == "win32":
        from tiercel.process.platform.windows import which

        return which(name, cwd, env)
    folders = (os.path.join(cwd, folder) for folder in env.get("PATH", os.defpath).split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(folders))


def is_dead(pid: int) -> bool:
    """Known sooner than `Process.poll` tells, which waits for descendants. 0 is no local process."""
    import psutil

    try:
        return bool(pid) and psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    """A running command, in a session of its own. Its methods may be called from any thread.

    A stream is a `Stream` or a descriptor of ours. `fds` maps further descriptors of the child to ours.
    Pipes are unbuffered, and belong to the caller. Descendants get `linger` seconds to follow the command
    when it ends; those that stay are ended and named in `Exit.leaks`. With `tty`, `stdin` is a pty that
    becomes its controlling terminal. With `writable`, it runs under the guard.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdin: Stream | int = Stream.NULL,
        stdout: Stream | int = Stream.PIPE,
        stderr: Stream | int = Stream.STDOUT,
        fds: Mapping[int, int] | None = None,
        linger: float = 0.25,
        tty: bool = False,
        writable: WritableFolders | None = None,
    ) -> None:
        if not cwd.is_dir():
            raise CannotStart(f'Could not start "{argv[0]}": the folder {cwd} does not exist.')
        program = find_program(argv[0], cwd, env)
        if program is None:
            where = "is not an executable file" if os.path.dirname(argv[0]) else "is not on PATH"
            raise CannotStart(f'Could not start "{argv[0]}": it {where}.')
        sys.audit("subprocess.Popen", program, list(argv), cwd, env)  # the pytest probe listens for it
        self._pipes: dict[int, IO[bytes]] = {}
        self._exit: Exit | None = None
        self._waiting = threading.Lock()
        with ExitStack() as far_ends, ExitStack() as on_failure:
            placed: dict[int, int] = {}
            for number, stream in enumerate((stdin, stdout, stderr)):
                placed[number] = (
                    placed[1] if stream is Stream.STDOUT else self._open(number, stream, far_ends)
                )
            for pipe in self._pipes.values():
                on_failure.enter_context(pipe)
            environment = {**env, scratch.VARIABLE: str(writable.ignored[0] if writable else scratch.root())}
            guarded = None
            if writable:
                guarded = [*map(str, writable.watched)], [*map(str, writable.ignored)], writable.listening
            launch = Launch(
                os.path.abspath(program),
                list(argv),
                os.path.abspath(cwd),
                environment,
                {**placed, **(fds or {})},
                linger,
                tty,
                guarded,
            )
            try:
                self._child = scratch.supervisor().start(launch)
            except OSError as error:
                raise CannotStart(f'Could not start "{argv[0]}": {error.strerror}.') from None
            on_failure.pop_all()
        self.pid = self._child.pid

    def _open(self, number: int, stream: Stream | int, far_ends: ExitStack) -> int:
        if isinstance(stream, int):
            return stream
        if stream is Stream.NULL:
            far = os.open(os.devnull, os.O_RDWR)
        else:
            reading, writing = os.pipe()
            near, far = (writing, reading) if number == 0 else (reading, writing)
            self._pipes[number] = os.fdopen(near, "wb" if number == 0 else "rb", buffering=0)
        far_ends.callback(os.close, far)
        return far

    @property
    def stdin(self) -> IO[bytes]:
        """The pipe to its input, if it was given `Stream.PIPE`."""
        return self._pipes[0]

    @property
    def stdout(self) -> IO[bytes]:
        """The pipe from its output, if it was given `Stream.PIPE`."""
        return self._pipes[1]

    @property
    def stderr(self) -> IO[bytes]:
        """The pipe from its error output, if it was given `Stream.PIPE`."""
        return self._pipes[2]

    def poll(self, timeout: float = 0) -> Exit | None:
        """How it ended, or None if it is still running after `timeout` seconds."""
        deadline = Deadline(timeout)
        if self._exit is None and self._waiting.acquire(timeout=timeout):
            try:
                if self._exit is None and (ending := self._child.wait(deadline.remaining)):
                    self._exit = Exit(ending[0], tuple(Leak.of(*leak) for leak in ending[1]))
            finally:
                self._waiting.release()
        return self._exit

    def wait(self) -> Exit:
        """Wait until it and all its descendants have ended."""
        while (ended := self.poll(LONGEST_BLOCK)) is None:
            pass
        return ended

    def attempts(self) -> list[Attempt]:
        """What the guard has seen since this was last called while it ran, each thing once."""
        with self._waiting:
            return [Attempt(*attempt) for attempt in self._child.attempts()]

    def signal(self, number: int) -> None:
        """Signal the command alone, not its descendants."""
        self._child.signal(number)

    def ask_to_stop(self, grace: float = 2, *, interrupt: bool = False) -> None:
        """Send its group SIGTERM, or SIGINT with `interrupt`, and SIGKILL after `grace` seconds."""
        self._child.stop(grace, interrupt=interrupt)

    def stop(self, grace: float = 2) -> Exit:
        """Call `ask_to_stop`, and wait for the end."""
        self.ask_to_stop(grace)
        return self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def capture(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], timeout: float = 30
) -> tuple[Exit, str]:
    """Run a short command, and return how it ended and the end of all that it printed, masked."""
    from tiercel.process.logs import Log

    log = Log()
    with Process(argv, cwd=cwd, env=env) as process:
        log.follow(process.stdout)
        ended = process.poll(timeout) or process.stop(0)
    log.close()
    return ended, log.tail(200)
