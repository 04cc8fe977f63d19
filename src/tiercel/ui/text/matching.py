"""Compares what a page shows with what a test expects."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from tiercel.ui.text.patterns import Text, squeeze


def equals(wanted: Text, found: str | None, ignore_case: bool = False) -> bool:
    """Text must be the whole value. A pattern may match anywhere."""
    if found is None:
        return False
    if isinstance(wanted, str):
        return wanted.casefold() == found.casefold() if ignore_case else wanted == found
    return bool(re.search(wanted.pattern, found, wanted.flags | (re.IGNORECASE if ignore_case else 0)))


def reads(
    wanted: Text, found: str, *, part: bool = False, ignore_case: bool = False, as_written: bool = False
) -> bool:
    """Like `equals`, but ignores spacing. With `as_written`, a pattern does not."""
    if not isinstance(wanted, str):
        return any(
            equals(wanted, one, ignore_case) for one in (found, found if as_written else squeeze(found))
        )
    wanted, found = squeeze(wanted), squeeze(found)
    if ignore_case:
        wanted, found = wanted.casefold(), found.casefold()
    return wanted in found if part else wanted == found


def pairs(holds: Callable[[Any, Any], object], wanted: Sequence[Any], found: Sequence[Any]) -> bool:
    """Match one to one."""
    return len(wanted) == len(found) and all(map(holds, wanted, found))


def some_in_order(holds: Callable[[Any, Any], object], wanted: Sequence[Any], found: Sequence[Any]) -> bool:
    """Match some of what was found, in this order."""
    rest = iter(found)
    return all(any(holds(one, other) for other in rest) for one in wanted)


def check_text(wanted: object) -> None:
    """Reject anything but text and patterns: a negated assertion would always pass on it."""
    for one in wanted if isinstance(wanted, list | tuple) else [wanted]:
        if not isinstance(one, str | re.Pattern):
            raise TypeError(f"Expected text or a compiled pattern, not {one!r}.")


def check_part(wanted: object) -> None:
    """Reject empty text. It is often a variable that turned out empty, and would match any page."""
    if not (squeeze(wanted) if isinstance(wanted, str) else wanted):
        raise ValueError(f"Anything contains {wanted!r}. Give what to look for, or use to_be_empty().")
