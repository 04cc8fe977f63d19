"""Files with one JSON object on each line."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, read_text, shown

LIMIT = 64 * MIB


def read_lines(path: Path, *, skip_broken: bool = False) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the number of its line."""
    for number, line in enumerate(read_text(path, limit=LIMIT).split("\n"), 1):
        try:
            if line.strip():
                yield number, _parse(line)
        except (ValueError, RecursionError) as error:
            if not skip_broken:
                why = getattr(
                    error, "msg", "it is nested too deeply" if type(error) is RecursionError else error
                )
                raise UsageError(
                    f"{shown(path)}: line {number} cannot be read: {why}. Write one JSON object on each line."
                ) from None


def _parse(line: str) -> dict[str, Any]:
    data = json.loads(line, object_pairs_hook=_without_repeats)
    if not isinstance(data, dict):
        raise ValueError("it is not an object")
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(data := dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice")
    return data


def to_lines(objects: Iterable[Any]) -> bytes:
    text = "".join(f"{json.dumps(one, ensure_ascii=False)}\n" for one in objects)
    return text.encode("utf-8", "backslashreplace")


def append(path: Path, lines: bytes) -> None:
    """Add to a file that a person may have saved without a last line ending. Its own bytes stay."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+") as file:
        file.seek(max(0, file.tell() - 1))
        file.write((b"" if file.read(1) in (b"", b"\n", b"\r") else b"\n") + lines)
