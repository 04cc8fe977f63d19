"""Every difference between operating systems lives in this package."""

import os
import sys
from collections.abc import Mapping

if sys.platform == "win32":
    WINDOWS = True
    VENV_PYTHON = "Scripts/python.exe"
    STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGBREAK")
else:
    WINDOWS = False
    VENV_PYTHON = "bin/python"
    STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")

MACOS = sys.platform == "darwin"
_JUNCTION = 0xA0000003
LINUX = sys.platform == "linux" and not os.environ.get("TIERCEL_PORTABLE")
"""Whether to use what only Linux has. The variable makes Linux run the code that macOS does."""
HAS_GUARD = LINUX


def has_display(env: Mapping[str, str]) -> bool:
    """Whether a program with this environment can open a window."""
    return WINDOWS or MACOS or bool(env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"))


def import_path() -> list[str]:
    """For a helper program. An editable install may reach this package by a hook, which that lacks."""
    return list(map(os.path.abspath, [*sys.path, os.path.join(__file__, *[os.pardir] * 4)]))


def is_root() -> bool:
    """Whether this process runs as the POSIX superuser."""
    return sys.platform != "win32" and os.geteuid() == 0


def is_junction(entry: os.DirEntry[str]) -> bool:
    """Whether it is the link to a folder that Windows lets any user make. Python takes it for a folder."""
    return sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == _JUNCTION
