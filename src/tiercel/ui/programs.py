"""Tells the cache which programs a browser really is."""

import os
import sys
from contextlib import suppress

from tiercel.project import journal


def note_running() -> None:
    """What we start may be a script that stays the same when the browser is updated, as Debian's Chromium
    is. So each program that now runs under this process counts as read."""
    if journal.NOTES in os.environ:
        import psutil

        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if (program := child.exe()) != os.path.realpath(sys.executable):
                    sys.audit("open", program, None, os.O_RDONLY)  # the pytest probe listens for it
