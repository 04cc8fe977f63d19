"""Deadlines, durations, and waiting for a condition without a fixed sleep."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask

if TYPE_CHECKING:
    from threading import Condition

T = TypeVar("T")

LONGEST_BLOCK = 0.1 if sys.platform == "win32" else 3600.0
"""On Windows, Ctrl-C ends no wait for a lock, an event, a queue or a thread. So wait this long at a time."""

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*"
_LONGEST = 3650 * 86400
_NO_ANSWER = ". A condition must return something true, or end in an assert"


def parse_duration(duration: str | float) -> float:
    """Seconds, from a number of seconds or from text such as "90s" or "1h30m"."""
    seconds = 0.0
    if not isinstance(duration, str):
        seconds = duration
    elif re.fullmatch(r"\d+(\.\d+)?", duration):
        seconds = float(duration)
    elif re.fullmatch(f"(?:{_PART})+", duration):
        seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(_PART, duration))
    if not 0 < seconds <= _LONGEST:
        raise ValueError(
            f'"{duration}" is not a duration. '
            'Write a number above 0 and one of ms, s, m, h or d, such as "90s" or "10m".'
        )
    return seconds


def show_duration(seconds: float) -> str:
    """A duration for a message, such as "1.5 s" or "10 min"."""
    return f"{seconds / 60:g} min" if seconds >= 120 and seconds % 30 == 0 else f"{seconds:g} s"


class Deadline:
    """A time limit that starts now, on the monotonic clock."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def __str__(self) -> str:
        return show_duration(self.seconds)

    @property
    def remaining(self) -> float:
        """The seconds that are left, and never less than 0."""
        return max(0.0, self._end - time.monotonic())

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return time.monotonic() >= self._end

    def attempts(self, longest_pause: float = 0.1) -> Iterator[None]:
        """Yield at once, then after growing pauses, and a last time at the deadline."""
        pause = 0.002
        while True:
            last = self.expired
            yield
            if last:
                return
            time.sleep(min(pause, longest_pause, self.remaining))
            pause = min(pause * 1.5, longest_pause)


def wait_for(changed: "Condition", condition: Callable[[], object], seconds: float) -> bool:
    """`changed.wait_for`, which Ctrl-C can end on Windows too."""
    deadline = Deadline(seconds)
    while not changed.wait_for(condition, min(deadline.remaining, LONGEST_BLOCK)):
        if deadline.expired:
            return False
    return True


def eventually(condition: Callable[[], T], *, timeout: float | str = 5, message: str = "") -> T:
    """Call `condition` until it returns something true, and return that.

    An exception counts as "not yet". A function that only asserts holds when it returns None.
    """
    __tracebackhide__ = True
    from tiercel.core.always_true import refuse_if_always_true

    if not callable(condition):
        raise TypeError(f"eventually() needs a function, not {condition!r}. Write eventually(lambda: ...).")
    deadline = Deadline(parse_duration(timeout))
    error: Exception | None = None
    seen = ""
    asserts: bool | None = None
    for _ in deadline.attempts():
        try:
            value = condition()
        except Exception as raised:
            error, seen = raised, f"raised {type(raised).__name__}: {raised}"
            continue
        refuse_if_always_true(value)
        if value is None and asserts is None:
            from tiercel.core.asserting import only_asserts

            asserts = only_asserts(condition)
        try:
            if value or (value is None and asserts):
                return value
            error, seen = None, f"returned {value!r}{_NO_ANSWER if value is None else ''}"
        except Unproven as raised:  # a judge that is unsure
            error, seen = raised, f"raised Unproven: {raised}"
    heading = message or "The condition did not hold"
    failure = Unproven if isinstance(error, Unproven) else AssertionError
    raise failure(mask(f"{heading} within {deadline}.\n  it last {seen}")) from error
