"""Skips a test where the system lacks what it is about, and says what share of the others passed.

Use the marks on a test, in `pytest.param(marks=...)` or as `pytestmark`. In a fixture, call `skip_if(mark)`.
"""

import ctypes
import sys

import pytest

from tiercel.process.platform import LINUX, MACOS

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.cdll.ntdll, "wine_get_version")
PORTABLE = not (LINUX or WINDOWS)
"""macOS, or Linux with TIERCEL_PORTABLE set."""

_GUARD = "needs the guard, which only Linux has"
_BROWSER = "needs a launched browser, and Wine has none"

needs_guard = pytest.mark.skipif(not LINUX, reason=_GUARD)
needs_browser = pytest.mark.skipif(WINE, reason=_BROWSER)


def windows_lacks(what):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows lacks {what}")


def macos_lacks(what):
    return pytest.mark.skipif(MACOS, reason=f"macOS lacks {what}")


needs_subreaper = pytest.mark.skipif(not LINUX, reason="only Linux lets a supervisor adopt orphans")


def wine_lacks(what):
    return pytest.mark.skipif(WINE, reason=f"Wine lacks {what}")


def skip_if(mark):
    if mark.args[0]:
        pytest.skip(mark.kwargs["reason"])


class PassedShare:
    """Counts the tests that need neither the guard nor a launched browser. A skip is not a pass."""

    def __init__(self, least):
        self._least = least
        self._passed = {}

    def pytest_runtest_logreport(self, report):
        if report.skipped and any(reason in str(report.longrepr) for reason in (_GUARD, _BROWSER)):
            self._passed.pop(report.nodeid, None)
        else:
            self._passed[report.nodeid] = self._passed.get(report.nodeid, True) and report.passed

    @property
    def _percent(self):
        return 100 * sum(self._passed.values()) / max(len(self._passed), 1)

    def pytest_sessionfinish(self, session):
        if self._percent < self._least and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        too_few = f" At least {self._least:g}% must." if self._percent < self._least else ""
        terminalreporter.write_line(
            f"Of {len(self._passed)} tests that need neither the guard nor a launched browser, "
            f"{sum(self._passed.values())} passed: {self._percent:.1f}%.{too_few}"
        )
