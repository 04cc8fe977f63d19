"""The content of the project's files, hashed again only where their stamps have changed."""

import errno
import hashlib
import marshal
import os
import stat
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tiercel.core import globs
from tiercel.core.config import Config
from tiercel.core.config.model import TIMINGS
from tiercel.core.evidence import STORE
from tiercel.core.files import write_atomically
from tiercel.core.listing import TOOL_CACHES, files_on_disk, project_files

Stamp = tuple[int, int, int, int]
"""Change time, modification time, size and inode. No program can put the change time back."""
FileState = tuple[str, Stamp]
"""The hash of the content, and the stamp."""
Snapshot = dict[str, FileState]

LOCATOR_MEMORY = "__locators__"
_CACHE_FORMAT = 1
_CLOCK_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_000_000_000


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def hashes_of(snapshot: Snapshot) -> dict[str, str]:
    return {path: state[0] for path, state in snapshot.items()}


class Tree:
    """Looks at each file once, until `refresh`.

    The files that take Tiercel's own reports are not part of it: `reports`, stdout, stderr, the timings.
    """

    def __init__(self, config: Config, reports: Iterable[Path | None] = ()) -> None:
        self._root = config.root
        self._real_root = config.root.resolve()
        self._prefix = f"{config.root}/"
        self._outputs = [layer.outputs for layer in config.layers.values() if layer.outputs]
        self._cache_path = config.root / STORE / "hashes"
        self._settled: Snapshot = {}
        self._reports: set[str] = set()
        self._read_cache()
        self._changed = False
        self.memory: list[str] = []
        self._seen: Snapshot = {}
        self._links_to_folders: set[str] = set()
        self._streams = {(found.st_ino, found.st_dev) for found in _own_streams()}
        self._reports.add(TIMINGS)
        for path in (report.resolve() for report in reports if report):
            if path.is_relative_to(self._root):
                self._add_report(path.relative_to(self._root).as_posix())
        for name in self._reports:
            self._settled.pop(name, None)

    def _read_cache(self) -> None:
        with suppress(OSError, ValueError, EOFError, TypeError):  # it is only a cache
            version, settled, reports = marshal.loads(self._cache_path.read_bytes())
            if version == _CACHE_FORMAT:
                self._settled = settled
                self._reports = {path for path in reports if (self._root / path).exists()}

    def save_cache(self) -> None:
        if self._changed:
            if len(self._settled) > 2 * len(self._seen):
                kept = self._seen.keys() | self.paths
                self._settled = {path: state for path, state in self._settled.items() if path in kept}
            write_atomically(self._cache_path, marshal.dumps((_CACHE_FORMAT, self._settled, self._reports)))

    def _add_report(self, path: str) -> None:
        self._changed |= path not in self._reports
        self._reports.add(path)

    def refresh(self) -> None:
        self._seen = {}
        self.__dict__.pop("paths", None)

    @cached_property
    def paths(self) -> list[str]:
        paths = project_files(self._root)
        built = {path for patterns in self._outputs for path in globs.select_all(paths, patterns)}
        # A passing run refreshes locator memory. Only a run that heals reads it, and that never verifies.
        self.memory = [
            path for path in paths if LOCATOR_MEMORY in path and f"/{LOCATOR_MEMORY}/" in f"/{path}"
        ]
        apart = built.union(self.memory)
        return [path for path in paths if path not in apart] if apart else paths

    def inputs(self, patterns: Sequence[str]) -> tuple[Snapshot, list[str]]:
        """The files that the patterns name, and the patterns that name none."""
        found: Snapshot = {}
        unmatched = []
        for pattern in patterns:
            matches = globs.select(self.paths, pattern, any_depth=True)
            if pattern.startswith("!"):
                for path in globs.select(sorted(found), pattern, any_depth=True):
                    del found[path]
                continue
            # Whoever names an ignored file, or one outside the project, means it.
            files = self.snapshot(matches) or self.snapshot(files_on_disk(self._root, pattern, deep=False))
            found |= files
            unmatched += [] if files else [pattern]
        return found, unmatched

    def behind_links(self, files: Snapshot) -> Snapshot:
        """The files in the folders that links among these lead to, such as a monorepo's shared code."""
        found: Snapshot = {}
        followed = {self._real_root, *self._real_root.parents}  # these would lead in a circle
        waiting = sorted(link for link in self._links_to_folders if link in files)
        for link in waiting:
            if (folder := (self._root / link).resolve()) not in followed:
                followed.add(folder)
                inside = self.snapshot(f"{link}/{path}" for path in project_files(folder))
                waiting += sorted(self._links_to_folders & inside.keys())
                found |= inside
        return found

    def outputs(self, patterns: Sequence[str]) -> Snapshot:
        found = {
            path for pattern in patterns if pattern[:1] != "!" for path in files_on_disk(self._root, pattern)
        }
        return self.snapshot(globs.select_all(sorted(found), patterns))

    def snapshot(self, paths: Iterable[str]) -> Snapshot:
        seen, look = self._seen, self._look
        return {path: state for path in paths if (state := seen.get(path) or look(path))}

    def _look(self, path: str) -> FileState | None:
        full = self._prefix + path
        try:
            found = os.lstat(full)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:  # a word of a command, which may be a whole script
                return None
            raise
        stamp = (found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino)
        state = self._settled.get(path)
        if state is None or state[1] != stamp:
            state = self._hash(path, found, stamp)
        if state:
            self._seen[path] = state
        return state

    def _hash(self, path: str, found: os.stat_result, stamp: Stamp) -> FileState | None:
        if (found.st_ino, found.st_dev) in self._streams:
            self._add_report(path)
        full = self._prefix + path
        if path in self._reports:
            return None
        if stat.S_ISLNK(found.st_mode):
            content = digest(os.fsencode(os.readlink(full)))
            if os.path.isdir(full) and os.path.basename(path) not in TOOL_CACHES:
                self._links_to_folders.add(path)
            if not os.path.isfile(full):
                return content, stamp
            target = os.stat(full)
            return content + _content_hash(full, target), (max(stamp[0], target.st_ctime_ns), *stamp[1:])
        if not stat.S_ISREG(found.st_mode):
            return None
        # A second edit within one tick of the file system's clock would keep the stamp.
        tick = _CLOCK_TICK_NS if stamp[0] % 1_000_000 else _COARSE_TICK_NS
        settled = time.time_ns() - max(stamp[0], stamp[1]) > tick
        state = _content_hash(full, found), stamp
        if settled:
            self._settled[path] = state
            self._changed = True
        return state


def _content_hash(path: str, found: os.stat_result) -> str:
    hasher = hashlib.sha256(b"x" if found.st_mode & stat.S_IXUSR else b"-")
    try:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(min(found.st_size + 1, 1 << 20)):
                hasher.update(block)
    except (PermissionError, FileNotFoundError):
        hasher.update(f"unreadable {found.st_ctime_ns}".encode())
    return hasher.hexdigest()[:32]


def _own_streams() -> Iterable[os.stat_result]:
    for fd in (1, 2):
        with suppress(OSError):
            yield os.fstat(fd)


def describe_changes(before: Mapping[str, object], after: Mapping[str, object]) -> str:
    """Such as "a.py changed, b.py was added"; empty if the two are the same."""
    changes = [
        f"{path} {'was added' if path not in before else 'was removed' if path not in after else 'changed'}"
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
    ]
    return ", ".join(changes[:5]) + (f", and {len(changes) - 5} more" if changes[5:] else "")
