"""Finishes the cuts that the page made in long texts, so that half of a secret is never left."""

import re
from collections.abc import Callable

from tiercel.core.secrets import MASK
from tiercel.ui.text.passwords import mask_all

_PAGES_CUT = re.compile("\ufdd0([^\ufdd0-\ufdd2]*)\ufdd1([^\ufdd0-\ufdd2]*)\ufdd2")
"""The part of a text that the page kept, and the same with its surroundings. See `cut` in js/world/dom.js."""


def finish_cuts(text: str, mask: Callable[[str], str] = mask_all) -> str:
    """Mask each cut that went through a secret. The page cannot do so, because it knows no secrets."""
    if "\ufdd0" not in text:
        return text
    if mask(text) == text:
        return _PAGES_CUT.sub(r"\1", text)
    return _PAGES_CUT.sub(lambda cut: cut[1] if mask(cut[1]) in mask(cut[2]) else MASK, text)
