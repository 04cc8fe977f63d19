"""A command on a real pty, as its controlling terminal."""

import os
import pty
import select
import sys
import termios
import time
from contextlib import suppress

_LOG_IN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, project, *argv, env=None):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (40, 200))
        env = {"TERM": "xterm", "CI": "", "DISPLAY": "", "WAYLAND_DISPLAY": "", **(env or {})}
        self.process = project.start(sys.executable, "-Sc", _LOG_IN, *argv, env=env, stdin=slave)
        os.close(slave)
        self._seen, self._read_to = b"", 0

    @property
    def text(self):
        return self._seen.decode(errors="replace")

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self._master)[3] & termios.ECHO)

    def read(self, seconds):
        """What is printed next, within that time. None once the terminal has closed."""
        if not select.select([self._master], [], [], max(0, seconds))[0]:
            return b""
        with suppress(OSError):
            self._seen += (chunk := os.read(self._master, 65536))
            return chunk or None
        return None

    def expect(self, text):
        """Wait for this, and return all that has come since the last call."""
        deadline = time.monotonic() + 40
        while (at := self._seen.find(text.encode(), self._read_to)) < 0:
            assert self.read(deadline - time.monotonic()), f"no {text!r} in:\n{self.text}"
        start, self._read_to = self._read_to, at + len(text.encode())
        return self._seen[start : self._read_to].decode(errors="replace")

    def type(self, text):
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
