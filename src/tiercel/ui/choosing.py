"""Chooses among an app's windows."""

import re
from collections.abc import Sequence

from tiercel.ui.connection import Wire
from tiercel.ui.cuts import shorten
from tiercel.ui.patterns import Text


def matching(
    windows: Sequence[Wire], wanted: Text | None, keys: Sequence[str] = ("title", "url")
) -> list[Wire]:
    """A whole title or URL beats a part of one. With nothing `wanted`, any window beats a blank one."""
    if wanted is None:
        loaded = [window for window in windows if window["url"]]
        return [window for window in loaded if window["url"] != "about:blank"] or loaded
    if isinstance(wanted, re.Pattern):
        return [window for window in windows if any(wanted.search(window[key]) for key in keys)]
    whole = [window for window in windows if any(window[key] == wanted for key in keys)]
    return whole or [window for window in windows if any(wanted in window[key] for key in keys)]


def listing(windows: Sequence[Wire]) -> str:
    return "".join(f'\n  "{one["title"]}" at {shorten(one["url"], 200)}' for one in windows) or " none"
