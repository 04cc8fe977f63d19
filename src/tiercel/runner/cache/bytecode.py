"""Python and pytest trust compiled code whose source has the same size and time, in whole seconds."""

import os
from collections.abc import Iterable
from contextlib import suppress

from tiercel.config import Config
from tiercel.inputs import packages
from tiercel.project.hashes import Snapshot, stat_or_none
from tiercel.project.tree import Tree

_MARGIN_NS = 2_000_000_000
"""The old source may have been read before the edit, and its bytecode written after it."""


def remove_stale(tree: Tree, files: Snapshot, since: float) -> None:
    """That of these sources, and of the ignored ones beside them, if they changed after this time in ns."""
    times = {path: stamp[0] for path, (_, stamp) in files.items() if path.endswith(".py")}
    for folder in {path[: path.rfind("/") + 1] for path in times}:
        for path in (folder + name for name in tree.names_in(folder) if name.endswith(".py")):
            if path not in times and (found := stat_or_none(tree.absolute(path))):
                times[path] = found.st_ctime_ns
    remove_doubtful(tree.absolute(path) for path, changed in times.items() if changed > since - _MARGIN_NS)


def remove_stale_in_packages(config: Config, tree: Tree, services: Iterable[str], since: float) -> None:
    """That of the services' packages which were edited after this time in ns."""
    for package in packages.edited_since(config, tree, services, since - _MARGIN_NS).values():
        remove_doubtful(packages.edited_modules(package))


def remove_doubtful(sources: Iterable[str]) -> None:
    """Remove the bytecode that may be older than these files. Their paths are absolute."""
    changed: dict[str, dict[str, int]] = {}
    for source in sources:
        if source.endswith(".py") and (found := stat_or_none(real := os.path.realpath(source))):
            for folder, name in map(os.path.split, {source, real}):
                changed.setdefault(_cache_of(folder), {})[name[:-3]] = found.st_ctime_ns
    for cache, times in changed.items():
        with suppress(OSError), os.scandir(cache) as entries:
            for entry in entries:
                when = times.get(entry.name.partition(".")[0])
                with suppress(OSError):
                    if when and entry.name.endswith(".pyc") and entry.stat().st_mtime_ns < when + _MARGIN_NS:
                        os.unlink(entry)


def _cache_of(folder: str) -> str:
    if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
        return os.path.join(prefix, os.path.splitdrive(folder)[1].lstrip("/\\"))
    return os.path.join(folder, "__pycache__")
