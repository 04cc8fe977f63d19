"""Private temporary folders. They lie under one root, which goes away even if Tiercel is killed."""

import atexit
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tiercel.process.platform.short_paths import link_to
from tiercel.process.platform.supervisor import Supervisor, remove_tree

VARIABLE = "TIERCEL_SCRATCH"
"""Puts a nested Tiercel's root inside ours, so that it goes with ours."""

_lock = threading.Lock()
_cleanups: list[Callable[[], None]] = []
_owned: tuple[Path, Supervisor] | None = None


def _open() -> tuple[Path, Supervisor]:
    global _owned
    with _lock:
        if _owned is None:
            if threading.current_thread().daemon and not threading.main_thread().is_alive():
                raise SystemExit  # Python is ending, and would not clean up after a new root
            outer = os.environ.get(VARIABLE, "")
            inside = os.path.isdir(outer)
            name = f"{'t' if inside else 'tiercel-'}{os.urandom(4).hex()}"
            path = Path(outer if inside else tempfile.gettempdir(), name).resolve()
            supervisor = Supervisor(str(path))  # first, so that no kill can come between and leave the folder
            if not inside:
                link_to(path, supervisor)
            path.mkdir(0o700)
            _owned = path, supervisor
        return _owned


def root() -> Path:
    """This process's temporary root, created on first use."""
    return _open()[0]


def supervisor() -> Supervisor:
    """The supervisor that ends this process's children and then removes the root."""
    return _open()[1]


def new_folder(*, home: Path | None = None) -> Path:
    """A folder that lasts until `remove`, or until this process ends. A snap can see one in `home`."""
    parent = root()
    if home:
        parent = home / f"tiercel-{parent.name[-8:]}"
        supervisor().if_killed(str(parent), (remove_tree.__module__, "remove_tree", str(parent)))
        parent.mkdir(0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix="", dir=parent))


def remove(path: Path) -> None:
    """Remove a folder, read-only parts included."""
    remove_tree(str(path))


@contextmanager
def folder() -> Iterator[Path]:
    """A folder that lasts for a `with` block."""
    path = new_folder()
    try:
        yield path
    finally:
        remove(path)


def before_closing(cleanup: Callable[[], None]) -> None:
    """Register a function that shuts something down cleanly before the remaining processes are killed."""
    _cleanups.append(cleanup)


@atexit.register
def close() -> None:
    """End every process and remove every folder now."""
    global _owned
    while _cleanups:
        _cleanups.pop()()
    with _lock:
        owned, _owned = _owned, None
    if owned:
        owned[1].close()


def _disown_after_fork() -> None:
    global _owned, _lock
    if _owned:
        _owned[1].disown()
    _owned, _lock = None, threading.Lock()
    _cleanups.clear()


if register_at_fork := getattr(os, "register_at_fork", None):
    register_at_fork(after_in_child=_disown_after_fork)
