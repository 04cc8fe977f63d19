"""The inputs that only running a layer shows: what its pytest imported, read and listed.

They cannot be part of the key. The receipt holds their state, and counts only while that is the same.
"""

import os
from itertools import chain
from typing import Any

import msgspec

from tiercel.core import globs
from tiercel.inputs.implicit import values_of
from tiercel.project.hashes import Snapshot, digest_of, hashes_of
from tiercel.runner.cache.fingerprint import Fingerprints


class Reads(msgspec.Struct, frozen=True, omit_defaults=True):
    """What to look at again. Paths are relative to the project, or absolute."""

    files: tuple[str, ...] = ()
    """Some of them were looked for, and not found."""
    patterns: tuple[tuple[str, ...], ...] = ()
    """Where a new file would be a new test, or an input of a service that a test started."""
    listed: tuple[str, ...] = ()
    """Folders."""
    searched: tuple[str, ...] = ()
    """Folders in which a new module named like one of `imports` would be imported."""
    imports: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """Those that its scripts name."""
    services: tuple[str, ...] = ()
    """Those that it ran with."""
    everything: bool = False
    """pytest could not be watched, so it may have read any file."""

    def __or__(self, other: "Reads") -> "Reads":
        lists = zip(msgspec.structs.astuple(self)[:-1], msgspec.structs.astuple(other), strict=False)
        joined: list[Any] = [tuple(sorted({*ours, *more})) for ours, more in lists]
        return msgspec.structs.replace(Reads(*joined), everything=self.everything or other.everything)

    def in_the_project(self) -> "Reads":
        """Without what is installed on this machine."""
        lists = {"files": self.files, "listed": self.listed, "searched": self.searched}
        own = {field: tuple(filter(is_in_the_project, paths)) for field, paths in lists.items()}
        return msgspec.structs.replace(self, **own)


def is_in_the_project(path: str) -> bool:
    """False for a variable, an installed package, and a file elsewhere on this machine."""
    return path[0] != "$" and not os.path.isabs(path) and "-packages/" not in path


def files_of(reads: Reads, prints: Fingerprints, name: str) -> Snapshot:
    """The present state of the files among them."""
    tree = prints.tree
    found = tree.snapshot(reads.files)
    for patterns in reads.patterns:
        found |= tree.matching(patterns)[0]
    if reads.everything:
        found |= tree.everything()
    names = {*reads.imports, *(f"{module}.py" for module in reads.imports)}
    for folder in reads.searched:
        modules = (_join(folder, entry) for entry in names.intersection(tree.names_in(folder)))
        found |= tree.snapshot(path if path.endswith(".py") else f"{path}/__init__.py" for path in modules)
    for path in prints.not_its_inputs(name, found):
        del found[path]
    return found


def entries_of(folder: str, prints: Fingerprints, name: str) -> list[str]:
    """The paths in a folder that was listed."""
    paths = [_join(folder, entry) for entry in prints.tree.names_in(folder)]
    built = chain(prints.plan.layers[name].outputs, *prints.order.later_outputs(name))
    apart = prints.not_its_inputs(name, paths) | set(map(globs.fixed_start, built))
    return [path for path in paths if path not in apart and not prints.tree.is_tiercels(path)]


def state_of(reads: Reads, prints: Fingerprints, name: str) -> dict[str, str]:
    """The present hash of each file, folder listing and variable."""
    listings = {
        f"the list of files in {folder}": digest_of(entries_of(folder, prints, name))
        for folder in reads.listed
        if os.path.isdir(prints.tree.absolute(folder))
    }
    variables = {
        f"${one}": digest_of(value) for one, value in values_of(prints.plan.config, reads.variables).items()
    }
    return hashes_of(files_of(reads, prints, name)) | listings | variables


def _join(folder: str, entry: str) -> str:
    return entry if folder == "." else f"{folder}/{entry}"
