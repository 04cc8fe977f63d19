"""Where evidence goes: `.tiercel/runs/<id>/`, with secrets masked on the way in."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiercel.core import secrets
from tiercel.core.files import safe_name, write_atomically
from tiercel.core.secrets import mask, mask_data, mask_name
from tiercel.core.waiting import parse_duration

if TYPE_CHECKING:
    from tiercel.config.tables import Runs

STORE = ".tiercel"
REPORT = "report.json"
PENDING = f"{REPORT}.part"
"""In the folder of a run that has begun, until it becomes the report."""
COMMAND = "command"
"""In the folder of a run that is not of layers: the name of its command."""
RUN = "TIERCEL_RUN"
"""Set while a checking command or plain pytest runs: its folder."""
VARIABLE = "TIERCEL_EVIDENCE"
"""Set for every layer: the folder in which it may leave evidence."""
MOST_RUNS = 200
_LONGEST_RUN = 86400

current_runs: dict[Path, Callable[[], Path | None]] = {}
"""By project, what gives the folder of this process's own run."""


def open_store(root: Path) -> Path:
    """The project's .tiercel folder, created with its own .gitignore."""
    store = root / STORE
    ignore = store / ".gitignore"
    if not ignore.exists():
        write_atomically(ignore, b"*\n")
    return store


def new_run_folder(root: Path) -> Path:
    """The next numbered folder. `mkdir` settles a race between two runs."""
    runs = open_store(root) / "runs"
    runs.mkdir(exist_ok=True)
    number = max((int(name) for name in os.listdir(runs) if name.isdecimal()), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):
            (folder := runs / f"{number:04}").mkdir()
            return folder


def enclosing_run(root: Path) -> Path | None:
    """The folder of this project's run that is still going and started this process, if any."""
    runs = root / STORE / "runs"
    for name in (VARIABLE, RUN):
        if (given := Path(os.environ.get(name, ""))).is_absolute():
            for folder in (given, *given.parents):
                with suppress(OSError):
                    if (folder / PENDING).exists() and folder.parent.samefile(runs):
                        return folder
    return None


def is_of_layers(run: Path) -> bool:
    """Whether it is a run of `tiercel run` or `tiercel merge`, to which receipts may point."""
    return not (run / COMMAND).exists() and ((run / PENDING).exists() or (run / REPORT).exists())


def prune(current: Path, limits: "Runs") -> None:
    """Keep the current run, any that may still be going, and the newest that fit within the limits.

    Other commands share half of the room at most, and never remove a run of layers.
    """
    numbered = [folder for folder in current.parent.iterdir() if folder.name.isdecimal()]
    runs = sorted(numbered, key=lambda folder: -int(folder.name))
    of_layers = {folder: None for folder in runs if is_of_layers(folder)}
    room = limits.max_megabytes * 1e6
    room -= _keep_newest([folder for folder in runs if folder not in of_layers], room / 2, current, limits)
    if current in of_layers:
        _keep_newest(list(of_layers), room, current, limits)


def _keep_newest(runs: list[Path], room: float, current: Path, limits: "Runs") -> float:
    """Returns how much of the room they take."""
    import shutil

    seen = kept = 0
    for position, folder in enumerate(runs):
        with suppress(FileNotFoundError):  # another run is pruning too
            age = time.time() - folder.stat().st_mtime
            seen += (size := sum(os.lstat(path).st_size for path in _files_in(folder)))
            is_in_use = folder == current or (age < _LONGEST_RUN and not (folder / REPORT).exists())
            fits = seen <= room and position < MOST_RUNS and age <= parse_duration(limits.keep_for)
            if is_in_use or fits:
                kept += size
            else:
                shutil.rmtree(folder, ignore_errors=True)
                if folder.exists():  # it has read-only files
                    from tiercel.process.platform.supervisor import remove_tree

                    remove_tree(str(folder))
    return min(kept, room)


def _files_in(folder: Path | str) -> Iterator[str]:
    return (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)


class Evidence:
    """A folder of evidence that comes into being with its first file."""

    def __init__(self, locate: Callable[[], Path]) -> None:
        self._locate = cache(locate)
        self.files: list[str] = []
        """What was written here, not counting children; ready for `Check.evidence`."""

    @classmethod
    def at(cls, folder: Path) -> "Evidence":
        """Evidence in this folder."""
        return cls(lambda: folder)

    @classmethod
    def for_project(cls, root: Path) -> "Evidence":
        """The enclosing layer's or run's folder, or else a new one. It is temporary if none can be made."""
        if inherited := os.environ.get(VARIABLE):
            return cls.at(Path(inherited))
        outer = enclosing_run(root)

        def locate() -> Path:
            from tiercel.config import load_or_default
            from tiercel.process import scratch

            if root in current_runs:
                return current_runs[root]() or scratch.new_folder()
            try:
                folder = new_run_folder(root)
            except OSError:
                return scratch.new_folder()
            prune(folder, load_or_default(root).runs)
            return folder

        return cls.at(outer) if outer else cls(locate)

    @property
    def folder(self) -> Path:
        """Its folder, which may not exist yet."""
        return self._locate()

    def child(self, name: str) -> "Evidence":
        """A subfolder for one test or check. Any text will do as its name."""
        return Evidence(lambda: self.folder / safe_name(mask_name(name)))

    def path(self, name: str) -> Path:
        """Claim an unused file name. The caller masks what it writes there."""
        self.folder.mkdir(parents=True, exist_ok=True)
        stem, suffix = os.path.splitext(mask_name(name))
        plain_suffix = suffix[1:].isalnum() and len(suffix) < 10
        path = _unused(self.folder / (safe_name(stem) + suffix if plain_suffix else safe_name(stem + suffix)))
        self.files.append(str(path))
        return path

    def write_text(self, name: str, text: str) -> Path:
        """Write masked text to a new file, and return its path."""
        return self.write_bytes(name, mask(text).encode())

    def write_json(self, name: str, data: Any) -> Path:
        """Write masked data to a new JSON file, and return its path."""
        import json

        return self.write_bytes(name, json.dumps(mask_data(data), indent=2, ensure_ascii=False).encode())

    def write_bytes(self, name: str, data: bytes) -> Path:
        """For images and other files that are not text: nothing is masked."""
        path = self.path(name)
        path.write_bytes(data)
        return path

    @contextmanager
    def open_to_others(self) -> Iterator[None]:
        """While a command may write here. Its files are masked afterwards, even if Tiercel is killed."""
        from tiercel.process import scratch

        folder = str(self.folder)
        scratch.supervisor().if_killed(folder, (__name__, mask_folder.__name__, folder, secrets.handover()))
        try:
            yield
        finally:
            mask_folder(folder)
            scratch.supervisor().if_killed(folder, None)


def mask_folder(folder: str, handover: secrets.Handover | None = None) -> None:
    """CI uploads the folder, and reports embed it. The command may also have written a .env file."""
    if handover:
        secrets.take_over(handover)
    secrets.reread_env_files()
    for path in _files_in(folder):
        if os.path.isfile(path) and not os.path.islink(path):
            secrets.mask_file(path)


def _unused(wanted: Path) -> Path:
    """Create an empty file with this name, or with a number after it."""
    path, number = wanted, 1
    while True:
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
        number += 1
        path = wanted.with_stem(f"{wanted.stem}-{number}")
