"""Skips a test where the system lacks what it is about.

Use the marks on a test, in `pytest.param(marks=...)` or as `pytestmark`. In a fixture, call `skip_if(mark)`.
"""

import ctypes
import shutil
import sys

import pytest

from tiercel.process.platform import LINUX, MACOS

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.cdll.ntdll, "wine_get_version")
PORTABLE = not (LINUX or WINDOWS)
"""macOS, or Linux with TIERCEL_PORTABLE set."""

GUARD = "needs the guard, which only Linux has"
BROWSER = "needs a launched browser, and Wine has none"

needs_guard = pytest.mark.skipif(not LINUX, reason=GUARD)
needs_browser = pytest.mark.skipif(WINE, reason=BROWSER)


def windows_lacks(what):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows lacks {what}")


def macos_lacks(what):
    return pytest.mark.skipif(MACOS, reason=f"macOS lacks {what}")


needs_subreaper = pytest.mark.skipif(not LINUX, reason="only Linux lets a supervisor adopt orphans")


def wine_lacks(what):
    return pytest.mark.skipif(WINE, reason=f"Wine lacks {what}")


def needs_program(name):
    reason = f"Wine lacks a Windows build of {name}" if WINE else f"{name} is not installed"
    return pytest.mark.skipif(not shutil.which(name), reason=reason)


def skip_if(mark):
    if mark.args[0]:
        pytest.skip(mark.kwargs["reason"])
