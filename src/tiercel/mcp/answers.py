"""Keeps answers short, and free of secrets."""

from collections.abc import Sequence

from tiercel.core.secrets import mask_stored
from tiercel.core.text import GAP, printable, shorten

LONGEST = 20_000
_LONGEST_PAGE = 12_000


def clipped(text: str, length: int = LONGEST) -> str:
    """The text, masked and printable, with its middle left out if it is too long.

    An ordinary word stays even if it is also a password, since the agent pastes ids, text and code back.
    """
    return shorten(mask_stored(printable(text)).strip("\n"), length, GAP, keep_end=True, masker=mask_stored)


def page_of(lines: Sequence[str], start: int) -> list[str]:
    """As many lines as fit, and how to get the rest."""
    room = _LONGEST_PAGE
    for end in range(start, len(lines)):
        room -= len(lines[end]) + 1
        if room < 0:
            return [*lines[start:end], f"[{len(lines) - end} more lines: read_page with start={end}]"]
    return list(lines[start:])
