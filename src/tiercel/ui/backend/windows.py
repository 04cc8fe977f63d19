"""Chooses among a browser's windows."""

import re
from collections.abc import Sequence

from msgspec import Struct

from tiercel.core.text import shorten
from tiercel.ui.text.patterns import Text


class WindowInfo(Struct, frozen=True):
    """A window as the browser lists it."""

    handle: str
    title: str
    url: str


def matching(
    windows: Sequence[WindowInfo], wanted: Text | None, keys: Sequence[str] = ("title", "url")
) -> list[WindowInfo]:
    """The best matches: a whole title or URL beats a substring, and by default a blank window comes last."""
    if wanted is None:
        loaded = [one for one in windows if one.url]
        return [one for one in loaded if one.url != "about:blank"] or loaded
    if isinstance(wanted, re.Pattern):
        return [one for one in windows if any(wanted.search(getattr(one, key)) for key in keys)]
    whole = [one for one in windows if any(getattr(one, key) == wanted for key in keys)]
    return whole or [one for one in windows if any(wanted in getattr(one, key) for key in keys)]


def listing(windows: Sequence[WindowInfo]) -> str:
    """One line for each window, for an error message."""
    return "".join(f'\n  "{one.title}" at {shorten(one.url, 200)}' for one in windows) or " none"
