"""Where a test's baselines are stored, and which ones are unused."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tiercel.config.healing import Screenshots
from tiercel.core.files import safe_name, write_atomically
from tiercel.core.formats import is_readable
from tiercel.process.platform.locks import locked
from tiercel.project.evidence import STORE, open_store

FOLDER = "__screenshots__"
UPDATE = "--tiercel-update-screenshots"
_UNUSED = "unused-screenshots.json"
_FORMAT = 1


def folder_for(test_file: Path) -> Path:
    """The folder for a test file's baselines."""
    return test_file.parent / FOLDER / test_file.stem


class Baselines:
    """One test's baselines. It writes nothing: `updates` are sent to the machine that has the project."""

    def __init__(
        self, settings: Screenshots, test_file: Path, test: str, *, update: bool, renderer: str = ""
    ) -> None:
        self.settings, self.update, self.renderer = settings, update, renderer
        self.used: set[Path] = set()
        self.updates: dict[Path, bytes] = {}
        self._test_file, self._test = test_file, test
        self._unnamed = 0

    def claim(self, name: str | None, platform: str) -> Path:
        """The path of the baseline with this name, or of the next unnamed one. It is recorded as used."""
        self._unnamed += not name
        stem = safe_name(name.removesuffix(".png")) if name else str(self._unnamed)
        folder = folder_for(self._test_file) / safe_name(self._test)
        kind = f"{self.settings.platform or platform}+{self.renderer}".removesuffix("+")
        path = folder / f"{stem}.{kind}.png"
        self.used.add(path)
        return path


def unused(
    test_file: Path, passed: Mapping[str, bool], used: Collection[Path], renderers: Collection[str]
) -> Iterator[Path]:
    """The unused baselines of these renderers, after a run of the whole file on them. Those of a test that
    did not pass count as used."""
    folders = {safe_name(test): has_passed for test, has_passed in passed.items()}
    platforms = {path.suffixes[-2] for path in used}
    for path in sorted(folder_for(test_file).glob("*/*.*.png")):
        if path.suffixes[-2].partition("+")[2] not in renderers:
            continue
        has_passed = folders.get(path.parent.name)
        is_ours = not platforms or path.suffixes[-2] in platforms
        if has_passed is None or (has_passed and is_ours and path not in used):
            yield path


class _Unused(Struct):
    format: int
    files: dict[str, list[str]]


def last_unused(root: Path) -> dict[str, list[str]]:
    """For each test file, the baselines that its latest full run did not use."""
    with suppress(OSError, msgspec.DecodeError):  # the next run rewrites it
        found = msgspec.json.decode((root / STORE / _UNUSED).read_bytes(), type=_Unused)
        if is_readable(found.format, _FORMAT):
            return found.files
    return {}


def note_unused(root: Path, files: Mapping[str, list[str]], used: Collection[str]) -> None:
    """Replace the records of these test files. A `used` baseline is removed from the other records too."""
    if not any(files.values()) and not last_unused(root):
        return
    with locked(path := open_store(root) / _UNUSED):
        noted = {file: [one for one in paths if one not in used] for file, paths in last_unused(root).items()}
        latest = {file: paths for file, paths in {**noted, **files}.items() if paths}
        write_atomically(path, msgspec.json.encode(_Unused(_FORMAT, latest)))


def orphans(root: Path, paths: Collection[str]) -> Iterator[Path]:
    """The baselines among these files whose test file no longer exists."""
    for path in (root / one for one in paths if f"{FOLDER}/" in one and one.endswith(".png")):
        *above, folder, stem, _, _ = ("", "", *path.parts)
        if folder == FOLDER and not Path(*above, f"{stem}.py").exists():
            yield path
