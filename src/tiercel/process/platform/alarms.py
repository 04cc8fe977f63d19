"""Interrupting the main thread, and showing where it is."""

import faulthandler
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

__all__ = ["dumping_stacks", "repeating"]

if sys.platform == "win32":
    from tiercel.process.platform.windows_alarms import dumping_stacks, repeating
else:

    @contextmanager
    def repeating(
        seconds: float, ring: Callable[[bool, FrameType | None], None], is_urgent: Callable[[], bool]
    ) -> Iterator[None]:
        """Call `ring(is_first, frame)` in the main thread, whatever it is doing, every so many seconds.

        There is one alarm for the whole process, so whoever else uses it, before or meanwhile, keeps it.
        On Windows, a blocked call cannot resume, so it is broken off only if `is_urgent()`.
        """
        is_taken = (
            signal.getsignal(signal.SIGALRM) != signal.SIG_DFL or signal.getitimer(signal.ITIMER_REAL)[0]
        )
        if is_taken or threading.current_thread() is not threading.main_thread():
            yield
            return
        rung = 0

        def on_alarm(_: int, frame: FrameType | None) -> None:
            __tracebackhide__ = True
            nonlocal rung
            rung += 1
            ring(rung == 1, frame)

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

    @contextmanager
    def dumping_stacks(fd: int) -> Iterator[None]:
        """Write every thread's stack to `fd` when this process is interrupted."""
        faulthandler.register(signal.SIGINT, file=fd, chain=True)
        try:
            yield
        finally:
            faulthandler.unregister(signal.SIGINT)
