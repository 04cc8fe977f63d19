"""Stored output to compare a call with, once what varies is masked.

A real secret is stored as `***` and a tag. That matches any known secret, since each machine has its own, and
also the very text that it stands for. So the verdict does not depend on which variables are set.
"""

import difflib
import json
import re
from collections.abc import Mapping
from itertools import islice
from os.path import commonprefix
from pathlib import Path, PureWindowsPath

from tiercel.cli.result import Result
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, read_text, shown, write_atomically
from tiercel.core.formats import check_format
from tiercel.core.secrets import MASK, TAGGED, mask, mask_stored, tagged

UPDATE_OPTION = "--tiercel-update-snapshots"
_FORMAT_1 = "# Tiercel snapshot, format 1"
"""A bare `***` is a secret. Output that has none is still written so, and its file does not change."""
_FORMAT_2 = "# Tiercel snapshot, format 2"
"""A bare `***` is what the program printed, so one that stops hiding a secret fails."""
_ALWAYS_VARY = {
    r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b": "[UUID]",
    r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?": "[TIME]",
    r"(?:(?<=127\.0\.0\.1:)|(?<=localhost:))[3-6]\d{4}\b": "[PORT]",
}
_PRIVATE_USE = 0x10F000
_MOST_TRIES = 8
_MOST_DIFF_LINES = 200
_LARGEST = 32 * MIB


class Output:
    """The lines of a call's transcript: as they were `printed`, and `masked` where a secret is known."""

    def __init__(self, result: Result, places: Mapping[str, str], masks: Mapping[str, str]) -> None:
        text = result.transcript(errors="backslashreplace")
        for place, name in places.items():
            text = _with_name(text, place, name)
        self.printed = self.masked = _steady(text, masks).split("\n")
        # Secrets go first: one in which a UUID or a time was replaced would no longer be known.
        if (hidden := mask_stored(text, tags=True, by_shape=False)) != text:
            self.masked = _steady_around_secrets(hidden, masks).split("\n")

    def to_store(self) -> str:
        """The text of the snapshot file."""
        text = mask_stored("\n".join(self.masked), tags=True)
        return f"{_FORMAT_2 if MASK in text else _FORMAT_1}\n{text}\n"

    def seen_as(self, stored: list[str], *, bare_is_secret: bool) -> list[str]:
        """Its lines, where each that matches the stored one is replaced by it."""
        if stored == self.printed:
            return stored
        printed = self.printed if len(self.printed) == len(self.masked) else self.masked
        lines = list(self.masked)
        for at, (old, new, plain) in enumerate(zip(stored, self.masked, printed, strict=False)):
            if old in (new, plain) or (MASK in old and _matches(old, new, bare_is_secret)):
                lines[at] = old
            else:
                break  # the verdict is settled, and matching a tag is slow
        return lines


def _with_name(text: str, place: str, name: str) -> str:
    """A path below a Windows folder gets "/", so that one snapshot serves every system."""
    if not PureWindowsPath(place).drive:
        return text.replace(place, name)
    parts = (f"{re.escape(part)}|{re.escape(json.dumps(part)[1:-1])}" for part in place.split("\\"))
    folder = r"(?:\\{1,2}|/)".join(f"(?:{part})" for part in parts)

    def renamed(found: re.Match[str]) -> str:
        separator = "\\\\" if "\\\\" in found[1][2:] else "\\"  # JSON and repr() double it
        return name + found[2].replace(separator, "/")

    return re.sub(rf"""(?i)({folder})([^\s"']*)""", renamed, text)


def _steady(text: str, masks: Mapping[str, str]) -> str:
    """Odd bytes and control characters are spelt out, so that an editor or git cannot change them."""
    for pattern, name in {**masks, **_ALWAYS_VARY}.items():
        text = re.sub(pattern, name.replace("\\", "\\\\"), text)
    spelt_out = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", lambda found: repr(found[0])[1:-1], text)
    return f"{spelt_out}--- end"  # editors add and remove blank lines at the end of a file


def _steady_around_secrets(text: str, masks: Mapping[str, str]) -> str:
    """Each tag is one character meanwhile, or a mask for numbers would change it."""
    tags = dict(zip(dict.fromkeys(re.findall(TAGGED, text)), range(_PRIVATE_USE, 0x110000), strict=False))
    text = re.sub(TAGGED, lambda tag: chr(tags[tag[0]]) if tag[0] in tags else tag[0], text)
    return _steady(text, masks).translate({code: tag for tag, code in tags.items()})


def _matches(stored: str, now: str, bare_is_secret: bool) -> bool:
    if bare_is_secret:
        return mask(stored) == mask(re.sub(TAGGED, MASK, now))
    first, *rest = re.split(f"({TAGGED})", stored + "\n")
    now += "\n"
    at = len(first)
    if not now.startswith(first):
        return False
    for tag, after in zip(rest[::2], rest[1::2], strict=True):
        if known := re.compile(f"{TAGGED}|\\[UUID]").match(now, at):
            end = known.end()
        else:
            places = re.compile(f"(?={re.escape(after)})").finditer(now, at + 1)
            ends = (place.start() for place in islice(places, _MOST_TRIES))
            end = next((one for one in ends if tagged(now[at:one]) == tag), len(now))
        if end == len(now) or not now.startswith(after, end):
            return False
        at = end + len(after)
    return at == len(now)


def compare(output: Output, path: Path, *, update: bool) -> None:
    """Raise `AssertionError` if the output differs from the snapshot.

    With `update`, rewrite the snapshot instead.
    """
    __tracebackhide__ = True
    if sum(len(line.encode()) + 1 for line in output.masked) > _LARGEST:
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
    heading, *old = (stored or "").rstrip().split("\n")
    is_snapshot = heading in (_FORMAT_1, _FORMAT_2)
    new = output.seen_as(old, bare_is_secret=heading == _FORMAT_1)
    if update:
        is_outdated = heading == _FORMAT_1 and MASK in (stored or "")
        if not is_snapshot or is_outdated or new != old or mask_stored(stored or "") != stored:
            write_atomically(path, output.to_store().encode())
    elif stored is None:
        raise AssertionError(
            f"There is no snapshot {shown(path)}. Run pytest with {UPDATE_OPTION} to store it."
        )
    elif not is_snapshot:
        if version := re.fullmatch(r"# Tiercel snapshot, format (\d{1,9})", heading):
            check_format(int(version[1]), 2, shown(path))
        raise UsageError(f'{shown(path)}: does not start with "{_FORMAT_1}". {UPDATE_OPTION} rewrites it.')
    elif new != old:
        same_words = list(map(str.rstrip, old)) == list(map(str.rstrip, new))
        how = ", only in the spaces that end lines, which an editor may have changed" * same_words
        raise AssertionError(
            f"The output differs from {shown(path)}{how}. If it is right, run pytest with {UPDATE_OPTION}.\n"
            + _difference([heading, *old], [heading, *new])
        )


def _difference(stored: list[str], now: list[str]) -> str:
    # Only the lines near the first change, since difflib is quadratic.
    first = len(commonprefix([stored, now]))  # noqa: RUF071
    near = slice(max(0, first - 3), first + _MOST_DIFF_LINES)
    lines = list(difflib.unified_diff(stored[near], now[near], lineterm=""))[3:]
    return "\n".join(
        [f"From line {near.start + 1} (- stored, + now):", *(mask(line)[:500] for line in lines)]
    )
