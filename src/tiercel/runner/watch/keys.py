"""Single key presses. They are read only between rounds, so that a debugger gets its input."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tiercel.process.platform import terminal

Pressed = Callable[[], str]
"""The next key, or "" if none is waiting."""

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def keyboard() -> Iterator[Pressed | None]:
        """None if there is no terminal to read."""
        yield (lambda: msvcrt.getwch() if msvcrt.kbhit() else "") if terminal.devices() else None

else:
    import select
    import termios
    import tty

    def _is_ours() -> bool:
        """A job in the background would be stopped for touching the terminal."""
        with suppress(OSError):
            return os.tcgetpgrp(0) == os.getpgrp()
        return False

    def _pressed() -> str:
        with suppress(OSError):
            if select.select([0], [], [], 0)[0] and _is_ours():
                return os.read(0, 1).decode("ascii", "replace")
        return ""

    @contextmanager
    def keyboard() -> Iterator[Pressed | None]:
        """None if there is no terminal to read. What was typed earlier is dropped."""
        if not _is_ours():
            yield None
            return
        mode = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield _pressed
        finally:
            with suppress(termios.error):  # the terminal has closed
                if _is_ours():
                    termios.tcsetattr(0, termios.TCSANOW, mode)
