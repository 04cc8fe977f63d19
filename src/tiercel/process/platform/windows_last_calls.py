"""A process that outlives a killed Tiercel, to make the calls that it could not. It starts on first use."""

import marshal
import os
import subprocess
import sys
import threading
from contextlib import suppress

from tiercel.process.platform import import_path

assert sys.platform == "win32"

# It imports nothing of ours unless it has to act. A process that is dying may still hold a file.
_PROGRAM = """
import marshal, sys, time
calls = {}
try:
    sys.path[:] = marshal.load(sys.stdin.buffer)
    while True:
        calls.update([marshal.load(sys.stdin.buffer)])
except (EOFError, ValueError):
    pass
for module, function, *arguments in filter(None, calls.values()):
    for _ in range(100):
        try:
            getattr(__import__(module, fromlist=[function]), function)(*arguments)
            break
        except OSError:
            time.sleep(0.05)
"""


class LastCalls:
    """Each call is (module, function, arguments...)."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._program: subprocess.Popen[bytes] | None = None

    def set(self, key: str, call: tuple[object, ...] | None) -> None:
        """None takes a call back."""
        with self._lock, suppress(OSError):
            messages: list[object] = [(key, call)]
            if not self._program:
                messages.insert(0, import_path())
                # With no console, so that closing ours does not end it. A venv's launcher would make one.
                self._program = subprocess.Popen(
                    [getattr(sys, "_base_executable", sys.executable), "-ISc", _PROGRAM],
                    cwd=os.path.dirname(__file__),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    creationflags=subprocess.DETACHED_PROCESS,
                )
            assert self._program.stdin
            self._program.stdin.write(b"".join(map(marshal.dumps, messages)))  # type: ignore[arg-type]
            self._program.stdin.flush()

    def close(self) -> None:
        """Wait until it has made the calls that still stand."""
        with self._lock:
            program, self._program = self._program, None
        if program:
            program.communicate()
