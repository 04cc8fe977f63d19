"""The files that options name for output. None replaces an input, and no old report outlives a new run."""

import argparse
import os
import re
from codecs import BOM_UTF16_LE
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tiercel.core.errors import UsageError
from tiercel.core.files import decoded, shown


class Kind(Struct, frozen=True):
    """An option's type. It takes an existing file only if that is of the kind that the option writes."""

    name: str
    suffixes: tuple[str, ...]
    start: bytes
    """A pattern for the start of such a file, whatever its name."""
    other: bytes = b"(?!)"
    """A pattern for the start of one that only has such a name."""

    def __call__(self, text: str) -> Path:
        path = Path(text).absolute()
        if path.is_dir() or any(parent.is_file() for parent in path.parents):
            raise argparse.ArgumentTypeError(f'"{text}" cannot be written as a file')
        head = _head(path)
        is_named_so = path.suffix.lower() in self.suffixes and not re.search(self.other, head)
        if head and not (is_named_so or re.search(self.start, head)):
            raise argparse.ArgumentTypeError(
                f'"{text}" exists and is not {self.name}, so it was not overwritten. Name another file'
            )
        return path


JUNIT = Kind("a JUnit report", (".xml",), rb"<testsuite", rb"<[A-Za-z][^>]*>\s*<[A-Za-z!]")
PAGE = Kind("a web page", (".html", ".htm"), rb"(?i)^<!doctype html")
PICTURE = Kind("a PNG", (".png",), rb"^\x89PNG")
SCRIPT = Kind("a script", (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"), rb"__tiercel")


def _head(path: Path) -> bytes:
    """Empty if nothing would be lost, as with /dev/stdout."""
    with suppress(OSError):
        if path.is_file() and not str(path).startswith(("/dev/std", "/dev/fd/", "/proc/")):
            with path.open("rb") as file:
                head = file.read(1 << 16)
            return decoded(head, "replace").encode() if head.startswith(BOM_UTF16_LE) else head
    return b""


def has_content(path: Path, mark: bytes = b"") -> bool:
    """Whether it is a file that is not empty, and has `mark` near its start."""
    return bool(head := _head(path)) and mark in head


def refuse_input(output: Path, inputs: Sequence[Path | str]) -> None:
    """Raise `UsageError` if writing `output` would overwrite one of the inputs."""
    for path in inputs if has_content(output) else ():
        with suppress(OSError, ValueError):
            if os.path.samefile(path, output):
                raise UsageError(f"{shown(output)}: is also an input. Name another file for the output.")


def junit_in(words: Sequence[str]) -> Path | None:
    """The file of `--junit`, if it may be written. This works even if the parser refuses the rest."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    places = [at + 1 for at, part in enumerate(parts[:-1]) if part == "--junit"]
    # `history import` has no such option, and does read JUnit files.
    if not places or parts[0] == "history" or parts[places[-1]].startswith("-"):
        return None
    try:
        path = JUNIT(parts[places[-1]])
    except argparse.ArgumentTypeError:
        return None
    refuse_input(path, [part for at, part in enumerate(parts) if at not in places])
    return path
