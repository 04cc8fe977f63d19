"""Stored output to compare a call with, once what varies is masked."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path

from tiercel.cli.result import Result
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, read_text, shown, write_atomically
from tiercel.core.secrets import mask

UPDATE_OPTION = "--tiercel-update-snapshots"
_FORMAT = "# Tiercel snapshot, format 1\n"
_ALWAYS_VARY = {
    r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b": "[UUID]",
    r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?": "[TIME]",
    r"(?:(?<=127\.0\.0\.1:)|(?<=localhost:))[3-6]\d{4}\b": "[PORT]",
}
_MOST_DIFF_LINES = 200
_LARGEST = 32 * MIB


def rendered(result: Result, places: Mapping[str, str], masks: Mapping[str, str]) -> str:
    """Odd bytes and control characters are spelt out, so that an editor or git cannot change them."""
    # Secrets go first: one in which a UUID or a time was replaced would no longer be known.
    text = mask(result.transcript(errors="backslashreplace"))
    for place, name in places.items():
        text = text.replace(place, name)
    for pattern, name in {**masks, **_ALWAYS_VARY}.items():
        text = re.sub(pattern, name.replace("\\", "\\\\"), text)
    spelt_out = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", lambda found: repr(found[0])[1:-1], text)
    return f"{_FORMAT}{spelt_out}--- end\n"  # editors add and remove blank lines at the end of a file


def compare(text: str, path: Path, *, update: bool) -> None:
    __tracebackhide__ = True
    if len(text.encode()) > _LARGEST:
        raise UsageError(
            f"{shown(path)}: the output is larger than the limit of {_LARGEST // MIB} MiB for a snapshot. "
            "Assert on a part of it, or on its hash."
        )
    try:
        stored = read_text(path, limit=2 * _LARGEST) if path.exists() else None  # room for CRLF
    except UsageError:
        if not update:
            raise
        stored = None
    if stored is not None and stored.rstrip() == text.rstrip():
        return
    if update:
        write_atomically(path, text.encode())
        return
    if stored is None:
        raise AssertionError(
            f"There is no snapshot {shown(path)}. Run pytest with {UPDATE_OPTION} to store it."
        )
    if not stored.startswith(_FORMAT):
        raise UsageError(
            f'{shown(path)}: does not start with "{_FORMAT.strip()}". {UPDATE_OPTION} writes it anew.'
        )
    old, new = stored.rstrip().split("\n"), text.rstrip().split("\n")
    same_words = list(map(str.rstrip, old)) == list(map(str.rstrip, new))
    how = ", only in the spaces that end lines, which an editor may have changed" * same_words
    raise AssertionError(
        f"The output differs from {shown(path)}{how}. If it is right, run pytest with {UPDATE_OPTION}.\n"
        + _difference(old, new)
    )


def _difference(stored: list[str], now: list[str]) -> str:
    # Only the lines near the first change, since difflib is quadratic.
    first = next(
        (at for at, (old, new) in enumerate(zip(stored, now, strict=False)) if old != new),
        min(len(stored), len(now)),
    )
    near = slice(max(0, first - 3), first + _MOST_DIFF_LINES)
    lines = list(difflib.unified_diff(stored[near], now[near], lineterm=""))[3:]
    return "\n".join([f"From line {near.start + 1} (- stored, + now):", *(line[:500] for line in lines)])
