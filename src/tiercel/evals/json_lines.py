"""Files with one JSON object on each line."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, read_text, shown
from tiercel.core.validation import parsed_too_deep, too_deep

LIMIT = 64 * MIB
MOST_LINES = 1_000_000


def read_bounded(path: Path) -> str:
    """Read a file, within the limits on bytes and lines."""
    text = read_text(path, limit=LIMIT)
    if text.count("\n") > MOST_LINES:
        raise UsageError(f"{shown(path)}: has more than the limit of {MOST_LINES:,} lines. Split it.")
    return text


def _end_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - LIMIT))
        return file.read(LIMIT).decode("utf-8", "replace")


def read_lines(
    path: Path, *, skip_broken: bool = False, end_only: bool = False
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the number of its line. `end_only` reads as much of the end as the limit allows."""
    for number, line in enumerate((_end_of if end_only else read_bounded)(path).split("\n"), 1):
        try:
            if line.strip():
                yield number, _parse(line.lstrip("\ufeff"))  # files that were joined keep their marks
        except RecursionError:
            if not skip_broken:
                raise too_deep(f"{shown(path)}: line {number}") from None
        except ValueError as error:
            if not skip_broken:
                why = getattr(error, "msg", error)
                raise UsageError(
                    f"{shown(path)}: line {number} cannot be read: {why}. Write one JSON object on each line."
                ) from None


def _parse(line: str) -> dict[str, Any]:
    data = _decode(line)
    if not isinstance(data, dict):
        raise ValueError("it is not an object")
    if parsed_too_deep(line, data):
        raise RecursionError
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(data := dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice")
    return data


_decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode


def to_lines(objects: Iterable[Any]) -> bytes:
    """Encode the objects as JSON Lines."""
    text = "".join(f"{json.dumps(one, ensure_ascii=False)}\n" for one in objects)
    return text.encode("utf-8", "backslashreplace")


def append(path: Path, lines: bytes) -> None:
    """Add to a file that a person may have saved without a last line ending. Its own bytes stay."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - 1))
        rest = (b"" if file.read(1) in (b"", b"\n", b"\r") else b"\n") + lines
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except BaseException:  # half of a line would make the whole file unreadable
            file.truncate(size)
            raise
