"""The project's files as one run sees them."""

import atexit
import marshal
import os
import stat
import sys
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from tiercel.config import Config
from tiercel.config.model import TIMINGS
from tiercel.core import globs
from tiercel.core.files import relative, write_atomically
from tiercel.process import git
from tiercel.process.platform import LINUX, WINDOWS
from tiercel.process.platform.file_times import lstat
from tiercel.project import listing
from tiercel.project.evidence import STORE
from tiercel.project.hashes import (
    FileState,
    Snapshot,
    Stamp,
    content_hash,
    digest,
    digest_of,
    is_settled,
    stamp_of,
    stat_or_none,
)

T = TypeVar("T")

LOCATOR_MEMORY = "__locators__"
_CACHE_FORMAT = 2
_ROOTS, _AFTER_A_DRIVE = (("/", "\\"), ":") if WINDOWS else (("/",), None)


class Tree:
    """Looks at each file once, until `refresh`. A path is relative to the project, or absolute.

    What Tiercel itself writes there is not part of it: the timings, locator memory, and the untracked files
    that take its reports (`reports`, stdout, stderr), for as long as nobody else changes them.
    """

    def __init__(self, config: Config, reports: Iterable[Path | None] = ()) -> None:
        self._root = config.root
        self._prefix = f"{config.root}/"
        self._outputs = [layer.outputs for layer in config.layers.values() if layer.outputs]
        self._store = config.root / STORE
        stored: tuple[Snapshot, dict[str, tuple[Stamp, bytes]]] = self._read("hashes") or ({}, {})
        self._settled, self._indexes = stored
        self._earlier_reports: dict[str, Stamp] = self._read("reports") or {}
        self._reports = {relative(path, config.root) for path in reports if path}
        self._streams = {(found.st_ino, found.st_dev) for found in _own_streams() if found.st_ino}
        self._changed = False
        self._links: set[str] = set()
        self._seen: Snapshot = {}
        self._known: dict[tuple[object, object], Any] = {}
        self.is_guessed = False
        for path in self._reports:
            self._settled.pop(path, None)

    def _read(self, name: str) -> Any:
        with suppress(OSError, ValueError, EOFError, TypeError):  # it is only a cache
            version, content = marshal.loads((self._store / name).read_bytes())
            if version == _CACHE_FORMAT:
                return content
        return None

    def _write(self, name: str, content: Any) -> None:
        write_atomically(self._store / name, marshal.dumps((_CACHE_FORMAT, content)))

    def save_cache(self) -> None:
        """Keep the hashes for the next run, and at exit the state in which the reports were left."""
        if self._changed:
            if len(self._settled) > 2 * len(self._seen):
                kept = (path for path in self._settled if os.path.exists(self.absolute(path)))
                self._settled = {path: self._settled[path] for path in kept}
            self._write("hashes", (self._settled, self._indexes))
            self._changed = False
        if self._reports:
            atexit.unregister(self._remember_reports)
            atexit.register(self._remember_reports)

    def _remember_reports(self) -> None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            now = {
                path: stat_or_none(self.absolute(path)) for path in (*self._earlier_reports, *self._reports)
            }
            stamps = {path: stamp_of(found) for path, found in now.items() if found}
            ours = self._reports | {path for path, _ in stamps.items() & self._earlier_reports.items()}
            self._write("reports", {path: stamps[path] for path in ours & stamps.keys()})

    def refresh(self) -> None:
        """Forget what was seen, since a command may have changed it."""
        self._seen, self._known, self.is_guessed = {}, {}, False

    def refresh_edited(self, paths: Collection[str]) -> None:
        """A quicker `refresh`, which guesses that only the content of these files has changed."""
        seen = self._seen
        lists = (listing.project_files, self._list, self._walk)
        known = {key: found for key, found in self._known.items() if key[0] in lists}
        were_there = [seen.pop(path, None) for path in paths]
        self.refresh()
        if paths and all(were_there) and all(map(os.path.isfile, map(self.absolute, paths))):
            self._seen, self._known, self.is_guessed = seen, known, True

    def once(self, compute: Callable[..., T], *arguments: object) -> T:
        """`compute(*arguments)`, remembered until `refresh`."""
        if (key := (compute, arguments)) not in self._known:
            self._known[key] = compute(*arguments)
        found: T = self._known[key]
        return found

    def absolute(self, path: str) -> str:
        """The full path, for one that may be relative to the project."""
        return path if path[:1] in _ROOTS or path[1:2] == _AFTER_A_DRIVE else self._prefix + path

    def names_in(self, folder: str) -> list[str]:
        """What a folder holds, sorted, without tools' caches. Empty if there is no such folder."""
        return self.once(listing.names_in, self.absolute(folder))

    @property
    def paths(self) -> list[str]:
        """The project's own files: not ignored, and not an untracked output of a layer."""
        return self.once(self._list)

    @property
    def memory(self) -> list[str]:
        """The files of locator memory."""
        return list(filter(_is_memory, self.once(listing.project_files, self._root)))

    def _list(self) -> list[str]:
        paths = self.once(listing.project_files, self._root)
        apart = self.untracked(
            path for patterns in self._outputs for path in globs.select_all(paths, patterns)
        )
        apart |= self.untracked(listing.swap_files(paths))
        return [
            path for path in paths if path not in apart and not (LOCATOR_MEMORY in path and _is_memory(path))
        ]

    def everything(self) -> Snapshot:
        """`paths`, and the files of the folders outside the project that links among them lead to."""
        found = self.snapshot(self.paths)
        real_root = self._root.resolve()
        followed = set(real_root.parents)  # these would lead in a circle
        waiting = sorted(self._links & found.keys())
        for link in waiting:
            folder = (self._root / link).resolve()
            if folder not in followed and not folder.is_relative_to(real_root):
                followed.add(folder)
                inside = self.snapshot(f"{link}/{path}" for path in listing.project_files(folder))
                waiting += sorted(self._links & inside.keys())
                found |= inside
        return found

    def is_ignored(self, path: str) -> bool:
        """Whether a file is not among the project's own, nor behind one of their links."""
        own = self.once(self._own)
        return not any(part in own for part in (path, *map(Path.as_posix, Path(path).parents)))

    def _own(self) -> set[str]:
        return set(self.paths)

    def tracked(self, path: str) -> list[str]:
        """The files that git tracks at or below a path. Git is asked only when its index has changed."""
        full = os.path.normpath(self.absolute(path))
        if (top := self.once(git.top_of, os.path.dirname(full) if path else full)) is None:
            return []
        inside = full[len(top) :].replace(os.sep, "/").strip("/")
        files = self.once(self._index, top)
        if not inside:
            return files
        nearby = files[bisect_left(files, inside) : bisect_left(files, f"{inside}0")]
        below = (file[len(inside) :] for file in nearby)
        return [(path + rest if path else rest[1:]) for rest in below if rest[:1] in ("", "/")]

    def untracked(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that git does not track."""
        return {path for path in paths if not self.tracked(path)}

    def _index(self, top: str) -> list[str]:
        if (found := stat_or_none(git.index_of(top))) is None:
            return []
        stamp, listed = self._indexes.get(top, (None, b""))
        if stamp != stamp_of(found) and (answer := git.ask(top, "ls-files", "-z")) is not None:
            # Git replaces its index by renaming, so no second change can keep the stamp.
            self._indexes[top], listed, self._changed = (stamp_of(found), answer), answer, True
        return sorted(os.fsdecode(listed).split("\0")[:-1])

    def matching(self, patterns: Sequence[str]) -> tuple[Snapshot, list[str]]:
        """All that the patterns match, ignored and linked files too, and the patterns that match nothing."""
        found: Snapshot = {}
        unmatched = []
        for number, pattern in enumerate(patterns):
            if not pattern.startswith("!"):
                taken_away = tuple(later for later in patterns[number:] if later.startswith("!"))
                files = self.snapshot(self._matches(pattern, taken_away))
                found |= files
                unmatched += [] if files or self._matches(pattern, ()) else [pattern]
        return found, unmatched

    def _matches(self, pattern: str, taken_away: tuple[str, ...]) -> list[str]:
        start = globs.fixed_start(pattern)
        named = frozenset(listing.TOOL_CACHES.intersection(pattern.split("/")))
        paths = globs.select(self.once(self._walk, start, named, taken_away), pattern, any_depth=True)
        for later in taken_away:
            gone = set(globs.select(paths, later, any_depth=True))
            paths = [path for path in paths if path not in gone] if gone else paths
        return paths

    def below(self, folder: str) -> list[str]:
        """A folder's files, ignored or not."""
        return self.once(self._walk, folder, frozenset(), ())

    def _walk(self, start: str, named: frozenset[str], taken_away: tuple[str, ...]) -> list[str]:
        files, caches = listing.walk(self._root, start, named, taken_away)
        if apart := self.untracked(path for path in listing.swap_files(files) if path != start):
            files = [path for path in files if path not in apart]
        return sorted([*files, *(path for cache in caches for path in self.tracked(cache))])

    def to_upload(self, patterns: Sequence[str]) -> tuple[Snapshot, list[str]]:
        """As `matching`, but an ignored file is meant only by a pattern that matches none of `paths`."""
        found: Snapshot = {}
        unmatched = []
        for pattern in patterns:
            if pattern.startswith("!"):
                for path in globs.select(sorted(found), pattern, any_depth=True):
                    del found[path]
                continue
            files = self.snapshot(globs.select(self.paths, pattern, any_depth=True))
            files = files or self.snapshot(listing.files_on_disk(self._root, pattern, deep=False))
            found |= files
            unmatched += [] if files else [pattern]
        return found, unmatched

    def outputs(self, patterns: Sequence[str]) -> Snapshot:
        """The files that a layer's `outputs` match, ignored or not."""
        wanted = (pattern for pattern in patterns if pattern[:1] != "!")
        found = {path for pattern in wanted for path in self.once(listing.files_on_disk, self._root, pattern)}
        return self.snapshot(globs.select_all(sorted(found), patterns))

    def snapshot(self, paths: Iterable[str]) -> Snapshot:
        """The state of each of these that is a file or a link."""
        seen, look = self._seen, self._look if LINUX else self._look_at_its_name_too
        return {path: state for path in paths if (state := seen.get(path) or look(path))}

    def _look_at_its_name_too(self, path: str) -> FileState | None:
        """Here a.py still opens after it was renamed to A.py, but `import a` fails."""
        state = self._look(path)
        if state and not os.path.isabs(path) and (real := self._spelled(path)) != path:
            state = self._seen[path] = digest_of([state[0], real]), state[1]
        return state

    def _spelled(self, path: str) -> str:
        folder, slash, name = path.rpartition("/")
        names = self.once(_spellings, self.absolute(folder))
        name = names.get(name) or names.get(name.lower(), name)
        return f"{folder and self.once(self._spelled, folder)}{slash}{name}"

    def _look(self, path: str) -> FileState | None:
        if state := self._settled.get(path):  # most files of a cached run, so no call is spent here
            try:
                now = lstat(path if path[0] in _ROOTS or path[1:2] == _AFTER_A_DRIVE else self._prefix + path)
                if state[1] == (now.st_ctime_ns, now.st_mtime_ns, now.st_size, now.st_ino):
                    self._seen[path] = state
                    return state
            except OSError:
                pass
        found = stat_or_none(full := self.absolute(path))
        state = self._hash(path, full, found) if found and not self._is_ours(path, found) else None
        if state:
            self._seen[path] = state
        return state

    def is_tiercels(self, path: str) -> bool:
        """Whether Tiercel itself writes this file or folder."""
        found = stat_or_none(self.absolute(path))
        return found is not None and self._is_ours(path, found)

    def _is_ours(self, path: str, found: os.stat_result) -> bool:
        # A passing run refreshes locator memory. Only a run that heals reads it, and that is never reused.
        if path == TIMINGS or _is_memory(path):
            return True
        if (found.st_ino, found.st_dev) in self._streams:
            self._reports.add(path)
        is_report = path in self._reports or self._earlier_reports.get(path) == stamp_of(found)
        return is_report and not self.tracked(path)

    def _hash(self, path: str, full: str, found: os.stat_result) -> FileState | None:
        stamp = stamp_of(found)
        if stat.S_ISLNK(found.st_mode):
            content, real = digest(os.fsencode(os.readlink(full))), os.path.realpath(full)
            if os.path.isdir(real) and os.path.basename(path) not in listing.TOOL_CACHES:
                self._links.add(path)
            if os.path.isfile(real) and (target := self._look(real.replace(os.sep, "/"))):
                return content + target[0], (max(stamp[0], target[1][0]), *stamp[1:])
            return content, stamp
        if not stat.S_ISREG(found.st_mode):
            return None
        settled = is_settled(stamp)
        state = content_hash(full, found), stamp
        if settled:
            self._settled[path], self._changed = state, True
        return state


def _spellings(folder: str) -> dict[str, str]:
    with suppress(OSError):
        names = os.listdir(folder)
        return {name.lower(): name for name in names} | {name: name for name in names}
    return {}


def _is_memory(path: str) -> bool:
    return f"/{LOCATOR_MEMORY}/" in f"/{path}/"


def _own_streams() -> Iterable[os.stat_result]:
    for fd in (1, 2):
        with suppress(OSError):
            yield os.fstat(fd)
