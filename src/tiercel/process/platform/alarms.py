"""Interrupting the main thread, where signals allow it. On Windows these do nothing."""

import faulthandler
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def repeating(seconds: float, ring: Callable[[bool], None]) -> Iterator[None]:
    """Call `ring(is_first)` in the main thread, whatever it is doing, every so many seconds.

    There is one alarm for the whole process, so whoever else uses it, before or meanwhile, keeps it.
    """
    if sys.platform == "win32":
        yield
        return
    is_taken = signal.getsignal(signal.SIGALRM) != signal.SIG_DFL or signal.getitimer(signal.ITIMER_REAL)[0]
    if is_taken or threading.current_thread() is not threading.main_thread():
        yield
        return
    rung = 0

    def on_alarm(*_: object) -> None:
        __tracebackhide__ = True
        nonlocal rung
        rung += 1
        ring(rung == 1)

    signal.signal(signal.SIGALRM, on_alarm)
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    interval = signal.getitimer(signal.ITIMER_REAL)[1]
    try:
        yield
    finally:
        is_still_ours = signal.getsignal(signal.SIGALRM) is on_alarm
        if is_still_ours or signal.getitimer(signal.ITIMER_REAL)[1] == interval:
            signal.setitimer(signal.ITIMER_REAL, 0)
        if is_still_ours:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)


def dump_stacks_on(number: int, fd: int) -> None:
    """Write every thread's stack to `fd` when this signal arrives."""
    if sys.platform != "win32":
        faulthandler.register(number, file=fd, chain=True)


def stop_dumping_on(number: int) -> None:
    """Undo `dump_stacks_on`."""
    if sys.platform != "win32":
        faulthandler.unregister(number)
