"""A program's private HOME, working folder and temporary folder, and what changed in them."""

import os
import stat
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from tiercel.process import platform, scratch
from tiercel.process.environment import minimal
from tiercel.process.platform import file_times
from tiercel.process.platform.short_paths import temporary_variables
from tiercel.process.supervised import WritableFolders


class Facts(NamedTuple):
    """What `stat` says of a path. A folder has only the first two: its times change with every lock file."""

    mode: int
    owner: tuple[int, int]
    size: int = 0
    stamp: tuple[int, ...] = ()
    """Its inode, and when its content was last set."""
    touched: int = 0
    checksum: int | None = None
    """Only of small files near the top. It tells how a file changed, never whether it did."""


State = dict[str, Facts]
"""A folder's path ends with a separator."""

_MOST_SUMMED, _LARGEST_SUMMED = 200, 1 << 18

_CACHES = (".cache", ".npm", "Library/Caches", "AppData/Local/npm-cache")
_PLAIN_OUTPUT = {"NO_COLOR": "1", "TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "MANPAGER": "cat"}
if platform.WINDOWS:  # Python would write to a pipe in the system's code page
    _PLAIN_OUTPUT["PYTHONIOENCODING"] = "utf-8"
_NO_HOUSEKEEPING = {
    "PYTHONDONTWRITEBYTECODE": "1",
    # Files in a copy have new inodes, for which git would rewrite its index.
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_CONFIG_PARAMETERS": "'core.checkStat=minimal' 'core.trustctime=false' 'diff.autoRefreshIndex=false'",
}


class Workspace:
    """A private HOME, working folder and temporary folder."""

    def __init__(self) -> None:
        self.root = scratch.new_folder()
        self.home, self.cwd, self.tmp = self.root / "home", self.root / "work", self.root / "tmp"
        folders = (self.root, self.home, self.home / ".config", self.cwd, self.tmp)
        for folder in folders[1:]:
            folder.mkdir()
        self._skeleton = {str(folder): _identity(str(folder)) for folder in folders}

    @staticmethod
    def take() -> "Workspace":
        """Get an empty workspace. They are reused, since removing a folder can take longer than a command."""
        with suppress(IndexError):
            while True:
                if (spare := _spares.pop()).root.parent == scratch.root():
                    return spare
        return Workspace()

    def empty(self) -> bool:
        """Remove its contents. False if that cannot make it as new, because its own folders were changed."""
        try:
            if any(_identity(folder) != facts for folder, facts in self._skeleton.items()):
                return False
            for entry in [entry for folder in self._skeleton for entry in list(os.scandir(folder))]:
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry.path)
                elif entry.path not in self._skeleton:
                    scratch.remove(Path(entry.path))
        except OSError:
            return False
        return True

    def release(self) -> None:
        """Return it for reuse, or else remove it."""
        if self.empty():
            _spares.append(self)
        else:
            scratch.remove(self.root)

    def environment(self) -> dict[str, str]:
        """The variables that make a program use these folders and print plain output."""
        return {**minimal(self.home), **temporary_variables(self.tmp), **_PLAIN_OUTPUT, **_NO_HOUSEKEEPING}

    @cached_property
    def writable(self) -> WritableFolders:
        """The folders in which the guard allows writes."""
        return WritableFolders((self.cwd, self.home), (self.tmp, *(self.home / name for name in _CACHES)))

    def state(self) -> State:
        """The current facts of every watched path."""
        found: State = {}
        ignored = set(map(str, self.writable.ignored))
        ahead = [str(folder) for folder in self.writable.watched]
        for path in ahead:
            if path in ignored:
                continue
            with suppress(OSError):
                facts = file_times.lstat(path)
                access = facts.st_mode, (facts.st_uid, facts.st_gid)
                if stat.S_ISDIR(facts.st_mode):
                    found[path + os.sep] = Facts(*access)
                    ahead += [os.path.join(path, name) for name in os.listdir(path)]
                else:
                    checksum = _checksum(path, facts) if len(found) < _MOST_SUMMED else None
                    stamp = facts.st_ino, facts.st_mtime_ns
                    found[path] = Facts(*access, facts.st_size, stamp, facts.st_ctime_ns, checksum)
        return found

    def shown(self, path: str) -> str:
        """A path as the command's user would know it."""
        for folder, name in ((self.cwd, "."), (self.home, "~"), (self.root, "..")):
            if (path + os.sep).startswith(f"{folder}{os.sep}"):
                return (name + path[len(str(folder)) :]).replace(os.sep, "/").removeprefix("./") or name
        return path

    def has_temporary_files(self) -> bool:
        """Whether anything is left in the temporary or cache folders."""
        return any(os.path.isdir(folder) and os.listdir(folder) for folder in self.writable.ignored)


_spares: list[Workspace] = []


def _checksum(path: str, facts: os.stat_result) -> int | None:
    with suppress(OSError):
        if stat.S_ISREG(facts.st_mode) and facts.st_size <= _LARGEST_SUMMED:
            return crc32(Path(path).read_bytes())
    return None


def _identity(folder: str) -> tuple[int, ...]:
    facts = os.lstat(folder)
    return facts.st_ino, facts.st_mode, facts.st_uid, facts.st_gid
