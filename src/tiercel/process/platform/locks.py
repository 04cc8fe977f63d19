"""Makes processes take turns at reading, changing and replacing a user's file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold it from the read to the write. It leaves no lock file behind, and does not nest."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(target.with_name(f".{target.name}.lock")):  # Windows removes it on release
            yield
    else:
        import fcntl

        folder = os.open(target.parent, os.O_RDONLY)  # the file itself is about to be another
        try:
            with suppress(OSError):  # some network file systems cannot lock a folder
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)
