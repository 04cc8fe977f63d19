"""Starts each command in a job object, so that Windows ends it all when Tiercel ends.

The scratch folder of a killed Tiercel is removed by the next one, since a kill may take every process along.
"""

import glob
import os
import shutil
import signal
import stat
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from tiercel.core.errors import UsageError
from tiercel.core.waiting import LONGEST_BLOCK, Deadline
from tiercel.process.platform import windows_jobs, windows_last_calls
from tiercel.process.platform.launch import Attempts, Ending, Launch
from tiercel.shell.commands import CMD

assert sys.platform == "win32"

_SYSTEM_ROOT = os.environ.get("SYSTEMROOT", r"C:\Windows")
_SYSTEM = os.path.join(_SYSTEM_ROOT, "System32")
_BATCH_FILES = (".bat", ".cmd")
_PROGRAMS = (".com", ".exe", *_BATCH_FILES)
_CLAIM = ".tiercel-lock"
"""Ends the name of a file beside a scratch folder. The folder's owner keeps it open."""
_ENDED_BY_US = 0x40010004  # DBG_TERMINATE_PROCESS, which programs do not use themselves
_AS_SIGNALS = {_ENDED_BY_US: -signal.SIGTERM, 0xC000013A: -signal.SIGBREAK}
_LONGEST_DYING = 5


def which(name: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    """The first program of that name. `shutil.which` would look in our own current folder first."""
    search = {key.upper(): value for key, value in env.items()}.get("PATH", "")
    folders = [folder.strip('"') for folder in (*search.split(os.pathsep), _SYSTEM) if folder]
    endings = ("",) if name.lower().endswith(_PROGRAMS) else _PROGRAMS
    paths = (os.path.join(cwd, folder, name + ending) for folder in folders for ending in endings)
    return next(map(os.path.normpath, filter(os.path.isfile, paths)), None)


def remove_tree(path: str) -> None:
    """Remove as much of a folder as can be removed, read-only files included."""

    def make_writable(_: Callable[..., object], stuck: str, __: object) -> None:
        with suppress(OSError):
            if not os.path.islink(stuck):
                os.chmod(stuck, stat.S_IWRITE)

    path = os.path.abspath(path)
    unlimited = path if path.startswith("\\\\") else f"\\\\?\\{path}"  # paths may exceed 260 characters
    for _ in Deadline(1).attempts():  # a virus scanner, or a process that is ending, may hold a file
        shutil.rmtree(unlimited, onerror=make_writable)
        if not os.path.lexists(path):
            return


def _remove_unless_claimed(folder: str) -> None:
    with suppress(OSError):
        with open(windows_jobs.claim(folder + _CLAIM), "wb"):
            remove_tree(folder)
        if not os.path.lexists(folder):
            os.remove(folder + _CLAIM)


class Supervisor:
    """Ends every process that it started, and removes `scratch`, when it is closed."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._children: set[Child] = set()
        self._last_calls = windows_last_calls.LastCalls()
        for claimed in glob.glob(os.path.join(glob.escape(os.path.dirname(scratch)), f"t*{_CLAIM}")):
            _remove_unless_claimed(claimed.removesuffix(_CLAIM))
        self._claim = windows_jobs.claim(scratch + _CLAIM)

    def if_killed(self, key: str, call: tuple[object, ...] | None) -> None:
        """Have (module, function, arguments...) called if we die first. None takes that back."""
        self._last_calls.set(key, call)

    def start(self, launch: Launch) -> "Child":
        """Start a command. Raises OSError if it cannot start."""
        if max(launch.fds) > 2:
            raise OSError(0, "Windows passes only the standard streams")
        if "\0" in "".join([*launch.argv, *launch.env, *launch.env.values()]):
            raise OSError(0, "an argument or a variable has a null byte")
        if odd := [name for name in launch.env if "=" in name[1:]]:
            raise OSError(0, f'the name of the variable "{odd[0]}" has an = in it')
        # Names ignore case, so the last spelling wins. Without SYSTEMROOT, no socket can be opened.
        by_name = {pair[0].upper(): pair for pair in [("SYSTEMROOT", _SYSTEM_ROOT), *launch.env.items()]}
        streams = [launch.fds[number] for number in range(3)]
        job = windows_jobs.Job(*_program_and_line(launch), launch.cwd, dict(by_name.values()), streams)
        return Child(job, launch.linger, self._children)

    def disown(self) -> None:
        """Windows has no fork."""

    def close(self) -> None:
        """End every process, and remove the scratch folder."""
        for child in self._children.copy():
            child.kill()
        self._last_calls.close()
        os.close(self._claim)
        _remove_unless_claimed(self._scratch)


def _program_and_line(launch: Launch) -> tuple[str, str]:
    program, argv = launch.program, launch.argv
    if program.lower().endswith(_BATCH_FILES):  # cmd.exe reads its arguments, and would obey an & in one
        try:
            argv = [*CMD.start, " ".join(map(CMD.quote, [program, *argv[1:]]))]
        except UsageError:
            raise OSError(0, "a batch file cannot take an argument with a line break") from None
        program = os.path.join(_SYSTEM, argv[0])
    return program, f'"{program}" {CMD.command_line(argv)}'.rstrip(" ")


class Child:
    """A running command. One that we end counts as killed by SIGTERM, or by SIGBREAK."""

    def __init__(self, job: windows_jobs.Job, linger: float, running: set["Child"]) -> None:
        self.pid = job.pid
        self._job = job
        self._linger = linger
        self._running = running
        self._lock = threading.Lock()
        """Held to use the job from any thread but the one that waits, which closes it."""
        self._timers: list[threading.Timer] = []
        self._is_killed = False
        running.add(self)

    def wait(self, timeout: float) -> Ending | None:
        """How it ended, or None after the timeout. It is for one thread at a time."""
        deadline = Deadline(timeout)
        while (code := self._job.exit_code(min(deadline.remaining, LONGEST_BLOCK))) is None:
            if deadline.expired:
                return None
        stayed = [] if self._is_killed or self._empties_within(self._linger) else self._survivors()
        self.kill()
        with self._lock:
            self._running.discard(self)
            self._job.close()
            for timer in self._timers:
                timer.cancel()
        return _AS_SIGNALS.get(code, code), stayed, []

    def _empties_within(self, seconds: float) -> bool:
        return any(not self._job.members() for _ in Deadline(seconds).attempts(longest_pause=0.02))

    def _survivors(self) -> list[tuple[int, str]]:
        import psutil

        lines = {}
        for pid in self._job.members():
            try:
                lines[pid] = " ".join(psutil.Process(pid).cmdline())
            except (psutil.Error, OSError):
                lines[pid] = "(a process that hides its command line)"
        still_there = self._job.members()
        return [  # conhost is Windows's own, and serves another's console
            (pid, line) for pid, line in lines.items() if pid in still_there and "\\conhost.exe" not in line
        ]

    def attempts(self) -> Attempts:
        """Always empty, since Windows has no guard."""
        return []

    def signal(self, number: int) -> None:
        """SIGINT and SIGBREAK send its group Ctrl-Break. Any other signal ends the command alone."""
        with self._lock:
            is_a_key = number in (signal.SIGINT, signal.SIGBREAK)
            if self in self._running and not (is_a_key and self._job.send_break()):
                self._job.end_command(_ENDED_BY_US)

    def stop(self, grace: float, *, interrupt: bool) -> None:
        """Send its group Ctrl-Break, and end the job after `grace` seconds; at once if it cannot be asked."""
        with self._lock:
            if self in self._running and self._job.exit_code(0) is None:
                if grace and self._job.send_break():
                    self._timers.append(timer := threading.Timer(grace, self.kill))
                    timer.daemon = True
                    timer.start()
                else:
                    self._is_killed = True
                    self._job.end_all(_ENDED_BY_US)

    def kill(self) -> None:
        """End the whole job, and wait until it has gone."""
        with self._lock:
            if self in self._running:
                self._is_killed = True
                self._job.end_all(_ENDED_BY_US)
                self._empties_within(_LONGEST_DYING)
