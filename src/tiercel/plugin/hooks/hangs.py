"""Stops a test that hangs, and shows where it was."""

import faulthandler
import os
import sys
import threading
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

import pytest

from tiercel.config.tables import Pytest
from tiercel.core.waiting import show_duration
from tiercel.plugin import _compat, marks
from tiercel.plugin.project import project
from tiercel.process.platform import alarms
from tiercel.project import journal

_GRACE = 5
"""Seconds after the timeout at which a test that cannot be interrupted takes the process with it."""
_TIME_FOR_EVIDENCE = 60
"""Each look at a page that hangs has to time out."""


class HangWatch:
    """Fails a test that outlasts its timeout, or ends pytest if the test cannot be interrupted."""

    def __init__(self, config: pytest.Config) -> None:
        awake = project(config)
        self._seconds = awake.timeout
        self._enabled = not any(config.getoption(debugger, False) for debugger in ("usepdb", "trace"))
        self._is_for_all = bool(config.option.tiercel_timeout) or awake.config.pytest != Pytest()
        self._may_dump = not _pytest_dumps_stacks(config)
        self._in_test_code = self._owes_failure = self._has_failed = self._is_armed = False
        self._item: pytest.Item | None = None
        self._quiet_until = 0.0
        stacks = journal.note_path(journal.STACKS)
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        # A copy of stderr, because pytest's capture is lost when the process ends abruptly.
        self._stacks = os.open(stacks, flags, 0o600) if stacks else os.dup(2)
        self._endings = ExitStack()
        self._endings.callback(os.close, self._stacks)
        if stacks:  # the runner interrupts a layer that has timed out
            self._endings.enter_context(alarms.dumping_stacks(self._stacks))

    def pytest_unconfigure(self) -> None:
        self._endings.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._item, self._quiet_until = item, 0
        is_ours = self._is_for_all or marks.written_for_tiercel(item)
        if not self._enabled or not is_ours or _has_own_timeout(item):
            return (yield)
        with alarms.repeating(
            self._seconds, self._interrupt, lambda: self._is_watching() and self._in_test_code
        ):
            self._arm_last_resort()
            self._is_armed = True
            try:
                return (yield)
            finally:
                self._is_armed = False
                faulthandler.cancel_dump_traceback_later()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        __tracebackhide__ = True
        self._in_test_code, self._has_failed = True, False
        try:
            yield
            self._owes_failure |= self._has_failed  # a bare `except:` has swallowed it
        except (pytest.skip.Exception, pytest.xfail.Exception):
            self._owes_failure |= self._has_failed
            raise
        finally:
            self._in_test_code = False
            if self._owes_failure:
                self._fail()

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and self._is_armed and self._is_watching():
            self._arm_last_resort(_TIME_FOR_EVIDENCE)

    def pytest_enter_pdb(self) -> None:
        self._enabled = False
        faulthandler.cancel_dump_traceback_later()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """No timeout fires in this block, and the test has its whole time again after it."""
        self._quiet_until = float("inf")
        faulthandler.cancel_dump_traceback_later()
        if self._item and (cancel := getattr(self._item.config.hook, "pytest_timeout_cancel_timer", None)):
            cancel(item=self._item)
        try:
            yield
        finally:
            self._quiet_until = time.monotonic() + self._seconds

    def _arm_last_resort(self, grace: float = _GRACE) -> None:
        if self._may_dump:
            faulthandler.dump_traceback_later(self._seconds + grace, exit=True, file=self._stacks)

    def _is_watching(self) -> bool:
        return self._enabled and time.monotonic() >= self._quiet_until

    def _interrupt(self, first: bool, frame: FrameType | None) -> None:
        __tracebackhide__ = True
        if not self._is_watching():
            return
        if first:  # teardown gets its own time; a test that swallows the interruption gets no more
            self._arm_last_resort(_GRACE if self._in_test_code else _TIME_FOR_EVIDENCE)
        # A read that Windows cancels raises first, and by now pytest is handling that error.
        in_pytest = frame and _compat.is_pytests_own(frame.f_globals.get("__name__", ""))
        self._owes_failure = self._in_test_code
        if self._in_test_code and not in_pytest:
            self._fail()

    def _fail(self) -> None:
        __tracebackhide__ = True
        self._owes_failure, self._has_failed = False, True
        pytest.fail(
            f"The test was still running after {show_duration(self._seconds)}. "
            f"If it needs longer, raise [pytest] timeout in tiercel.toml.{_other_threads()}"
        )


def _pytest_dumps_stacks(config: pytest.Config) -> bool:
    """Python has only one such timer."""
    with suppress(ValueError):
        return float(config.getini("faulthandler_timeout") or 0) > 0
    return False


def _has_own_timeout(item: pytest.Item) -> bool:
    """Whether pytest-timeout watches this test. There is only one alarm."""
    config = item.config
    with suppress(ValueError):  # no such plugin
        limit = config.getini("timeout") or config.getoption("timeout") or os.environ.get("PYTEST_TIMEOUT")
        return config.pluginmanager.has_plugin("timeout") and bool(
            limit or item.get_closest_marker("timeout")
        )
    return False


def _other_threads() -> str:
    frames = sys._current_frames()
    stacks = {
        thread.name: "".join(traceback.format_stack(frames[thread.ident], limit=4))
        for thread in threading.enumerate()
        if thread is not threading.current_thread()
        and thread.ident in frames
        and "tiercel" not in thread.name
    }
    return "".join(f"\nThread {name} was at:\n{stack.rstrip()}" for name, stack in stacks.items())
