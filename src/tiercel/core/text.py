"""Text on its way into a message: without terminal escapes, and short."""

import re
from collections.abc import Callable

from tiercel.core.secrets import mask

GAP = "\n[...]\n"
"""Stands for the lines that were left out."""
_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\x1b[()][0-9A-B]"
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def strip_styles(text: str) -> str:
    """The text without colours and other terminal escapes."""
    return re.sub(_ESCAPES, "", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Captured text that cannot command the terminal that shows it."""
    return re.sub(_CONTROLS, "", re.sub(r"\r+\n?", "\n", strip_styles(text)))


def shorten(
    text: str, size: int, gap: str = "...", *, keep_end: bool = False, masker: Callable[[str], str] = mask
) -> str:
    """The start of a long text, or its start and its end. It is masked first: a cut could halve a secret."""
    if len(text) <= size or len(text := masker(text)) <= size:
        return text
    half = (size - len(gap)) // 2
    return joined(text[:half], gap, text[-half:]) if keep_end else text[:size] + gap


def joined(start: str, gap: str, end: str) -> str:
    """Two pieces of a text, without the half words at the cuts."""
    return _from_a_whole_word(start[::-1])[::-1] + gap + _from_a_whole_word(end)


def _from_a_whole_word(text: str) -> str:
    return re.sub(r"(?a)^[\w+/=.~-]*", "", text) or text
