"""Shortening text without leaving half of a secret, which no later masking would know."""

import re
from collections.abc import Callable

from tiercel.core.secrets import MASK, mask

_PAGES_CUT = re.compile("\ufdd0([^\ufdd0-\ufdd2]*)\ufdd1([^\ufdd0-\ufdd2]*)\ufdd2")
"""What the page kept of a text, and that with its surroundings. See `cut` in js/world/dom.js."""


def finish_cuts(text: str, mask: Callable[[str], str] = mask) -> str:
    """The page knows no secrets, so only here can it be told whether one of its cuts went through one."""
    if "\ufdd0" not in text:
        return text
    if mask(text) == text:
        return _PAGES_CUT.sub(r"\1", text)
    return _PAGES_CUT.sub(lambda cut: cut[1] if mask(cut[1]) in mask(cut[2]) else MASK, text)


def shorten(text: str, length: int) -> str:
    text = mask(finish_cuts(text)) if len(text) > length else text
    return f"{text[:length]}…" if len(text) > length else text
