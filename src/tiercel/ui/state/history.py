"""What a context remembers for its trace. Passing tests pay for it, so nothing is read or masked yet."""

import sys
from collections import Counter, defaultdict, deque
from functools import partial
from time import monotonic
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple

KEPT = 500
"""Of each kind of event."""
_LONGEST_TEXT = 8000
_DEEPEST = 200

Kind = Literal["socket", "navigation", "dialog", "bridge", "ipc"]
Callers = list[tuple[CodeType, int]]
"""Code and line numbers, from the inside out."""


class Entry(NamedTuple):
    """`time` is of the monotonic clock."""

    time: float
    kind: Kind
    label: str
    data: Any
    url: str


class History:
    """The latest events that no other log has with their times, and where the test last looked."""

    def __init__(self) -> None:
        self.entries: dict[Kind, deque[Entry]] = defaultdict(partial(deque, maxlen=KEPT))
        self.counts = Counter[Kind]()
        self.window: Any = None
        self.query: Any = None
        self.used_at = 0.0
        self.scenes: deque[Any] = deque(maxlen=2)
        """The windows as they were when an error began to pass through cleanup code."""

    def add(self, kind: Kind, label: str, data: Any = "", url: str = "") -> None:
        """Record an event."""
        if isinstance(data, bytes):
            data = f"({len(data)} bytes)"
        elif isinstance(data, str) and len(data) > _LONGEST_TEXT:
            data = data[:_LONGEST_TEXT]  # far more than is shown, so a halved secret is cut off later
        self.entries[kind].append(Entry(monotonic(), kind, label, data, url))
        self.counts[kind] += 1


def callers() -> Callers:
    """The calling thread's stack, as far as pytest."""
    found: Callers = []
    frame: FrameType | None = sys._getframe(2)
    while frame and len(found) < _DEEPEST:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("pluggy."):
            break
        if not module.startswith("tiercel."):  # finding a line number is the slow part
            found.append((frame.f_code, frame.f_lineno))
        frame = frame.f_back
    return found
