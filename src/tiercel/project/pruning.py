"""Removes old runs' evidence."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from tiercel.config.tables import Runs
from tiercel.core.waiting import parse_duration
from tiercel.project.evidence import REPORT

MOST_RUNS = 200
_LONGEST_RUN = 86400


def prune(current: Path, limits: Runs) -> None:
    """Keep the current run, any that may still be going, and the newest that fit within the limits."""
    runs = [folder for folder in current.parent.iterdir() if folder.name.isdecimal()]
    room = limits.max_megabytes * 1e6
    for position, folder in enumerate(sorted(runs, key=lambda folder: -int(folder.name))):
        with suppress(FileNotFoundError):  # another run is pruning too
            age = time.time() - folder.stat().st_mtime
            room -= _size(folder)
            if folder == current or (age < _LONGEST_RUN and not (folder / REPORT).exists()):
                continue
            if room < 0 or position >= MOST_RUNS or age > parse_duration(limits.keep_for):
                shutil.rmtree(folder, ignore_errors=True)


def _size(folder: Path) -> int:
    return sum(
        os.lstat(os.path.join(parent, name)).st_size for parent, _, names in os.walk(folder) for name in names
    )
