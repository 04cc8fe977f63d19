"""Keeps room for a Unix socket in a temporary folder, through a link in /tmp. The files stay where they are.

A socket's path has 104 bytes on macOS, where the system's own temporary folder takes 56.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from tiercel.process.platform.supervisor import Supervisor

_LINKS = Path("/tmp")
_LONGEST = 56
_BELOW_THE_ROOT = len("/t01234567/abcdefgh/tmp")


def link_to(root: Path, supervisor: Supervisor) -> None:
    """Make the link for an outermost scratch root, if it needs one. The supervisor removes it."""
    if sys.platform != "win32" and len(bytes(root)) + _BELOW_THE_ROOT > _LONGEST:
        supervisor.if_killed("link", ("os", "unlink", str(link := _LINKS / root.name)))
        with suppress(OSError):
            link.symlink_to(root)


def short(path: Path) -> str:
    """A path below a scratch root, by way of the link if it is too long."""
    if sys.platform != "win32" and len(bytes(path)) > _LONGEST:
        for root in (one for one in path.parents if one.name.startswith("tiercel-")):
            with suppress(OSError):
                link = _LINKS / root.name
                if link.lstat().st_uid == os.geteuid() and link.readlink() == root:
                    return str(link / path.relative_to(root))
    return str(path)


def temporary_variables(folder: Path) -> dict[str, str]:
    """The variables that make this a program's temporary folder, on every system."""
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP"), short(folder))
