"""An alarm for Windows, where no signal interrupts a call that blocks.

A thread makes a signal pending, and then ends the wait that the main thread is in.
"""

import _thread
import ctypes
import faulthandler
import inspect
import linecache
import re
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from types import FrameType

assert sys.platform == "win32"

_SIGNAL = signal.SIGTERM  # Windows itself never sends it
_PATIENCE = 0.25
_THREAD_TERMINATE = 0x1
_kernel = ctypes.WinDLL("kernel32")
_kernel.OpenThread.restype = wintypes.HANDLE
_ConsoleHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)


@contextmanager
def repeating(
    seconds: float, ring: Callable[[bool, FrameType | None], None], is_urgent: Callable[[], bool]
) -> Iterator[None]:
    """See `alarms.repeating`."""
    main = threading.main_thread()
    if signal.getsignal(_SIGNAL) != signal.SIG_DFL or threading.current_thread() is not main:
        yield
        return
    over, heard = threading.Event(), threading.Event()
    rung = 0

    def on_alarm(_: int, frame: FrameType | None) -> None:
        __tracebackhide__ = True
        nonlocal rung
        rung += 1
        heard.set()
        ring(rung == 1, frame)

    def keep_time() -> None:
        while not over.wait(seconds) and signal.getsignal(_SIGNAL) is on_alarm:
            heard.clear()
            _thread.interrupt_main(_SIGNAL)
            for wake in (_end_sleep, _cancel_read, _end_children, _end_wait):
                if not is_urgent():
                    break
                wake(main)
                if heard.wait(_PATIENCE):
                    break

    signal.signal(_SIGNAL, on_alarm)
    (timer := threading.Thread(target=keep_time, name="tiercel-alarm", daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        timer.join()
        if signal.getsignal(_SIGNAL) is on_alarm:
            signal.signal(_SIGNAL, signal.SIG_DFL)


def _end_sleep(_: threading.Thread) -> None:
    """`time.sleep` and multiprocessing look for signals when the event for Ctrl-C is set."""
    with suppress(AttributeError):
        event = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("_PyOS_SigintEvent", ctypes.pythonapi))()
        _kernel.SetEvent(wintypes.HANDLE(event))


def _cancel_read(thread: threading.Thread) -> None:
    if handle := wintypes.HANDLE(_kernel.OpenThread(_THREAD_TERMINATE, False, thread.native_id)):
        _kernel.CancelSynchronousIo(handle)
        _kernel.CloseHandle(handle)


def _end_children(thread: threading.Thread) -> None:
    """A wait for a child, or for its output, ends only with the child and whatever shares its pipes."""
    import psutil

    frame = sys._current_frames().get(thread.ident or 0)
    while frame and frame.f_globals.get("__name__") in ("threading", "subprocess"):
        if isinstance(child := frame.f_locals.get("self"), subprocess.Popen) and child.returncode is None:
            with suppress(psutil.Error):
                for process in [root := psutil.Process(child.pid), *root.children(recursive=True)]:
                    with suppress(psutil.Error):
                        process.kill()
            return
        frame = frame.f_back


def _end_wait(thread: threading.Thread) -> None:
    """Events, queues and futures all wait for a lock. The pending signal comes before any use of it."""
    frame = sys._current_frames().get(thread.ident or 0)
    for one in _named_in_line(frame) if frame else ():
        if isinstance(one, socket.socket):
            _kernel.CancelIoEx(wintypes.HANDLE(one.fileno()), None)
        elif isinstance(one, _thread.LockType):
            with suppress(RuntimeError):
                one.release()


def _named_in_line(frame: FrameType) -> Iterator[object]:
    """The objects that the frame's current line names, found without running any of their code."""
    names = {**frame.f_globals, **frame.f_locals}
    for dotted in re.findall(r"[\w.]+", linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0)):
        first, *attributes = dotted.split(".")
        yield (found := names.get(first))
        for attribute in attributes:
            yield (found := inspect.getattr_static(found, attribute, None))


@contextmanager
def dumping_stacks(fd: int) -> Iterator[None]:
    """See `alarms.dumping_stacks`. Windows calls the handler in a new thread, and then the usual one."""

    def dump(_: int) -> bool:
        faulthandler.dump_traceback(fd)
        return False

    handler = _ConsoleHandler(dump)
    _kernel.SetConsoleCtrlHandler(handler, True)
    try:
        yield
    finally:
        _kernel.SetConsoleCtrlHandler(handler, False)
