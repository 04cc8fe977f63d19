"""A command on a real pty, as its controlling terminal. On Windows it has only a pipe, and takes no keys."""

import os
import select
import subprocess
import sys
import time
from contextlib import suppress

from tests.limits import WINDOWS, skip_if, windows_lacks
from tiercel.core.waiting import Deadline

_LOG_IN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
needs_pty = windows_lacks("the ptys through which this test types and reads")


def _has_output(fd, seconds):
    if not WINDOWS:
        return bool(select.select([fd], [], [], seconds)[0])
    from _winapi import PeekNamedPipe
    from msvcrt import get_osfhandle

    return any(PeekNamedPipe(get_osfhandle(fd))[0] for _ in Deadline(seconds).attempts())


class Terminal:
    def __init__(self, project, *argv, env=None, pty=not WINDOWS):
        env = {"TERM": "xterm", "CI": "", "DISPLAY": "", "WAYLAND_DISPLAY": "", **(env or {})}
        if pty:
            skip_if(needs_pty)
            import termios

            self._master, theirs = os.openpty()
            termios.tcsetwinsize(theirs, (40, 200))
            self.process = project.start(sys.executable, "-Sc", _LOG_IN, *argv, env=env, stdin=theirs)
        else:
            self._master, theirs = os.pipe()
            self.process = project.start(
                *argv, env=env, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs
            )
        os.close(theirs)
        self._seen, self._read_to = b"", 0

    @property
    def text(self):
        return self._seen.decode(errors="replace")

    @property
    def echoes(self):
        import termios

        return bool(termios.tcgetattr(self._master)[3] & termios.ECHO)

    def read(self, seconds):
        """What is printed next, within that time. None once the terminal has closed."""
        with suppress(OSError):
            if not _has_output(self._master, max(0, seconds)):
                return b""
            self._seen += (chunk := os.read(self._master, 65536))
            return chunk or None
        return None

    def expect(self, text):
        """Wait for this, and return all that has come since the last call."""
        deadline = time.monotonic() + 90
        while (at := self._seen.find(text.encode(), self._read_to)) < 0:
            assert self.read(deadline - time.monotonic()), f"no {text!r} in:\n{self.text}"
        start, self._read_to = self._read_to, at + len(text.encode())
        return self._seen[start : self._read_to].decode(errors="replace")

    def type(self, text):
        skip_if(needs_pty)
        os.write(self._master, text.encode())

    def answer(self, line):
        shown = self.expect("(Pdb) ")
        self.type(f"{line}\n")
        return shown

    def finish(self):
        while self.read(90):
            pass
        return self.process.wait(10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)
