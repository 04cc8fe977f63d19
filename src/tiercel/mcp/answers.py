"""Keeps answers short, and free of secrets."""

from collections.abc import Sequence

from tiercel.core.secrets import mask_stored
from tiercel.core.text import printable

LONGEST = 20_000
_LONGEST_PAGE = 12_000


def clipped(text: str, length: int = LONGEST) -> str:
    """Its start and its end. It is masked first, since a cut could leave half of a secret.

    An ordinary word stays even if it is also a password, since the agent pastes ids, text and code back.
    """
    text = mask_stored(printable(text)).strip("\n")
    if len(text) <= length:
        return text
    return (
        f"{text[: length // 3]}\n[{len(text) - length} characters left out]\n{text[length // 3 - length :]}"
    )


def page_of(lines: Sequence[str], start: int) -> list[str]:
    """As many lines as fit, and how to get the rest."""
    room = _LONGEST_PAGE
    for end in range(start, len(lines)):
        room -= len(lines[end]) + 1
        if room < 0:
            return [*lines[start:end], f"[{len(lines) - end} more lines: read_page with start={end}]"]
    return list(lines[start:])
