"""Disposable copies of a folder."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from tiercel.core.errors import Unproven
from tiercel.process import scratch
from tiercel.project.evidence import STORE

MOST_FILES = 200_000
MOST_BYTES = 4 << 30


def _is_dependency_folder(path: str) -> bool:
    marks = ("pyvenv.cfg", "CACHEDIR.TAG")  # a virtual environment; Cargo's target and similar
    return os.path.basename(path) == "node_modules" or any(
        os.path.exists(f"{path}{os.sep}{mark}") for mark in marks
    )


def copy_folder(source: Path, copy: Path, *, link_dependencies: bool) -> None:
    """Copy a folder.

    With `link_dependencies`, the contents of node_modules and the like are linked instead.
    """
    top, ours = os.path.realpath(source), str(scratch.root())
    folders, files, links = [], [], []
    ahead, size = [("", False)], 0
    while ahead:
        name, linked = ahead.pop()
        path = os.path.join(top, name) if name else top
        try:
            facts = os.lstat(path)
        except (FileNotFoundError, PermissionError):  # it has gone, or the command could not see it either
            continue
        if linked or stat.S_ISLNK(facts.st_mode):
            links.append((name, path if linked else _link_target(path, top, str(copy))))
        elif stat.S_ISDIR(facts.st_mode) and path != ours:
            folders.append(name)
            linked = link_dependencies and bool(name) and _is_dependency_folder(path)
            with suppress(PermissionError):  # the command could not have read it either
                ahead += [(os.path.join(name, inner), linked) for inner in os.listdir(path) if inner != STORE]
        elif stat.S_ISREG(facts.st_mode):
            files.append(name)
            size += facts.st_size
        if len(folders) + len(files) > MOST_FILES or size > MOST_BYTES:
            raise Unproven(
                f"{source} is too large to copy: the limits are {MOST_FILES:,} files and "
                f"{MOST_BYTES >> 30} GiB. Work in a smaller folder."
            )
    for name in folders:
        os.makedirs(copy / name, exist_ok=True)
    for name in filter(lambda name: os.access(os.path.join(top, name), os.R_OK), files):
        shutil.copy2(os.path.join(top, name), os.path.join(copy, name))
    for name, target in links:
        if not os.path.lexists(copy / name):  # two programs of one test may bring the same link
            _link(copy / name, target, os.path.join(top, name))
    for name in filter(None, reversed(folders)):
        shutil.copymode(os.path.join(top, name), copy / name)


def _link(place: Path, target: str, original: str) -> None:
    """Where links are not allowed, as for most users of Windows, a copy stands in."""
    with suppress(OSError):
        os.symlink(target, place, target_is_directory=os.path.isdir(original))
    if not os.path.lexists(place) and os.path.isdir(original):
        shutil.copytree(original, place, ignore_dangling_symlinks=True)
    elif not os.path.lexists(place) and os.path.exists(original):
        shutil.copy2(original, place)


def _link_target(link: str, top: str, copy: str) -> str:
    """A link into the folder leads into the copy, and one out of it leads where it did."""
    target = os.readlink(link)
    whole = os.path.normpath(os.path.join(os.path.dirname(link), target))
    if not (whole + os.sep).startswith(top + os.sep):
        return whole
    return copy + whole[len(top) :] if os.path.isabs(target) else target
