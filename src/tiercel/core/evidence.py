"""Where evidence goes: `.tiercel/runs/<id>/`, with secrets masked on the way in."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from tiercel.core import secrets
from tiercel.core.files import safe_name, write_atomically
from tiercel.core.secrets import MASK, mask, mask_data, mask_name

STORE = ".tiercel"
REPORT = "report.json"
VARIABLE = "TIERCEL_EVIDENCE"
"""Set for every layer: the folder in which it may leave evidence."""
_DESTINATION = "evidence-goes-to"


def open_store(root: Path) -> Path:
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
        folder = runs / f"{number:04}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder


class Evidence:
    """A folder of evidence that comes into being with its first file."""

    def __init__(self, locate: Callable[[], Path]) -> None:
        self._locate = cache(locate)
        self.files: list[str] = []
        """What was written here, not counting children; ready for `Check.evidence`."""
        self._taken: set[str] = set()

    @classmethod
    def at(cls, folder: Path) -> "Evidence":
        return cls(lambda: folder)

    @classmethod
    def for_project(cls, root: Path) -> "Evidence":
        """The enclosing layer's folder, or else a new run's."""
        inherited = os.environ.get(VARIABLE)

        def new_run() -> Path:
            from tiercel.core.config import load_or_default
            from tiercel.core.pruning import prune

            folder = new_run_folder(root)
            prune(folder, load_or_default(root).runs)
            return folder

        return cls.at(_enclosing_folder(inherited)) if inherited else cls(new_run)

    @property
    def folder(self) -> Path:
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
        return self.write_bytes(name, mask(text).encode())

    def write_json(self, name: str, data: Any) -> Path:
        import json

        return self.write_bytes(name, json.dumps(mask_data(data), indent=2, ensure_ascii=False).encode())

    def write_bytes(self, name: str, data: bytes) -> Path:
        """For images and other files that are not text: nothing is masked."""
        path = self.path(name)
        path.write_bytes(data)
        return path

    @contextmanager
    def inbox(self) -> Iterator[Path]:
        """A private folder for a command's own files, which are moved here afterwards, masked.

        CI uploads this folder even if Tiercel is killed, so nothing may ever lie in it unmasked.
        """
        import shutil

        from tiercel.core import scratch

        with scratch.folder() as private:
            (private / _DESTINATION).write_bytes(os.fsencode(self.folder))
            inbox = private / "evidence"
            inbox.mkdir()
            try:
                yield inbox
            finally:
                secrets.reread_env_files()
                with suppress(OSError):  # it takes all the files that it can read
                    shutil.copytree(inbox, self.folder, True, copy_function=self._take, dirs_exist_ok=True)

    def _take(self, source: str, wanted: str) -> None:
        import shutil

        if os.path.isfile(source):
            target = _unused(Path(wanted).with_name(mask_name(os.path.basename(wanted)).replace(MASK, "___")))
            if not secrets.copy_masked(source, target):
                shutil.move(source, target)
            self._taken.add(str(target))

    def mask_others_files(self) -> None:
        """Mask the files once more: a .env that the command wrote was not known while they were written."""
        for parent, _, names in os.walk(self.folder):
            for path in (os.path.join(parent, name) for name in names):
                if path not in self._taken and os.path.isfile(path) and not os.path.islink(path):
                    secrets.mask_file(path)


def _unused(wanted: Path) -> Path:
    """Create an empty file with this name, or with a number after it."""
    path, number = wanted, 1
    while True:
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            number += 1
            path = wanted.with_stem(f"{wanted.stem}-{number}")
        else:
            return path


def _enclosing_folder(inherited: str) -> Path:
    """Tiercel masks what it writes, so it needs no inbox, and the paths that it reports stay right."""
    try:
        return Path(os.fsdecode(Path(inherited).with_name(_DESTINATION).read_bytes()))
    except (OSError, ValueError):
        return Path(inherited)
