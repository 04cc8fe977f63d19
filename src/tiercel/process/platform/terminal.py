"""The terminal at which a person can answer a debugger or end a pause."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

lenders: list[Callable[[], AbstractContextManager[object]]] = [nullcontext]
"""The last one puts the terminal on this process's standard streams, if it can. pytest adds its own."""


def devices() -> tuple[str, str] | None:
    """The files of its input and its output. None if nobody can be there: some CI systems have a pty."""
    if not os.isatty(0) or os.environ.get("CI", "").lower() not in ("", "0", "false"):
        return None
    if sys.platform == "win32":
        return ("CONIN$", "CONOUT$") if os.isatty(1) or os.isatty(2) else None  # NUL passes for a terminal
    with suppress(OSError):  # only a controlling terminal tells
        if os.tcgetpgrp(0) != os.getpgrp():
            return None
    with suppress(OSError):
        return os.ttyname(0), os.ttyname(0)
    return None


@contextmanager
def restored() -> Iterator[None]:
    """A line editor that is killed leaves the terminal without its echo."""
    if sys.platform == "win32":
        yield
        return
    import termios

    mode = None
    with suppress(termios.error):
        mode = termios.tcgetattr(0)
    try:
        yield
    finally:
        with suppress(termios.error):
            if mode:
                termios.tcsetattr(0, termios.TCSANOW, mode)


def read_enter() -> bool:
    """Whether Enter has been pressed, or the terminal has closed. It does not wait."""
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.kbhit() and msvcrt.getwch() == "\r"
    if not select.select([0], [], [], 0)[0]:
        return False
    with suppress(OSError):
        os.read(0, 4096)
    return True
