"""The content of files, hashed again only where their stamps have changed."""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Mapping

from tiercel.process.platform import file_times

Stamp = tuple[int, int, int, int]
"""Change time, modification time, size and inode. No program can put the change time back."""
FileState = tuple[str, Stamp]
"""The hash of the content, and the stamp."""
Snapshot = dict[str, FileState]

_CLOCK_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_000_000_000
_NO_SUCH_FILE = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EACCES, errno.EINVAL)


def digest(data: bytes) -> str:
    """A short SHA-256, in hex."""
    return hashlib.sha256(data).hexdigest()[:32]


def digest_of(value: object) -> str:
    """The hash of text, or of lists of it. A file's name need not be valid Unicode."""
    return digest(ascii(value).encode())


def hashes_of(snapshot: Snapshot) -> dict[str, str]:
    """A snapshot without its stamps."""
    return {path: state[0] for path, state in snapshot.items()}


def stamp_of(found: os.stat_result) -> Stamp:
    """What must differ if a file's content does."""
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino


def stat_or_none(path: str) -> os.stat_result | None:
    """Of the path itself, not of what it links to. Any text will do, such as a word of a command."""
    try:
        return file_times.lstat(path)
    except ValueError:
        return None
    except OSError as error:
        if error.errno in _NO_SUCH_FILE:
            return None
        raise


def is_settled(stamp: Stamp) -> bool:
    """A second edit within one tick of the file system's clock would keep the stamp."""
    tick = _CLOCK_TICK_NS if stamp[0] % 1_000_000 else _COARSE_TICK_NS
    return file_times.is_exact(stamp[0]) and time.time_ns() - max(stamp[0], stamp[1]) > tick


def time_on_disk(folder: os.PathLike[str]) -> int:
    """Now, by the clock that gives files their change times. It lags, and may be a server's."""
    os.utime(folder)
    return file_times.stat(folder).st_ctime_ns


def content_hash(path: str, found: os.stat_result) -> str:
    """Of a regular file's bytes and its executable bit."""
    hasher = hashlib.sha256(b"x" if found.st_mode & stat.S_IXUSR else b"-")
    try:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(min(found.st_size + 1, 1 << 20)):
                hasher.update(block)
    except (PermissionError, FileNotFoundError):
        hasher.update(f"unreadable {found.st_ctime_ns}".encode())
    return hasher.hexdigest()[:32]


def differing(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    """The keys that were added, removed or changed, sorted."""
    return sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


def describe_changes(
    before: Mapping[str, object], after: Mapping[str, object], among: list[str] | None = None
) -> str:
    """Such as "a.py changed, b.py was added"; empty if the two are the same."""
    changes = [
        f"{path} {'was added' if path not in before else 'was removed' if path not in after else 'changed'}"
        for path in (differing(before, after) if among is None else among)
    ]
    return ", ".join(changes[:5]) + (f", and {len(changes) - 5} more" if changes[5:] else "")
