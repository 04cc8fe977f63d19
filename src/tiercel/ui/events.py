"""The events that the app emits through its debug bridge."""

from collections import deque
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from tiercel.ui.values import unpack

_KEPT = 10_000
_NAME_KEYS = ("name", "type", "event", "kind")
_DATA_KEYS = ("data", "detail", "payload")
_BOOKKEEPING = ("time", "timestamp", "ts", "t", "at", "seq")


class Event(Struct, frozen=True):
    name: str
    data: Any = None

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    @classmethod
    def read(cls, entry: Any) -> "Event":
        """From an entry of our bridge's log, or of one that an app already had."""
        if not isinstance(entry, dict):
            return cls(str(entry))
        named = next((key for key in _NAME_KEYS if isinstance(entry.get(key), str)), "")
        rest = {key: value for key, value in entry.items() if key != named and key not in _BOOKKEEPING}
        return cls(
            entry.get(named, ""), next((entry[key] for key in _DATA_KEYS if key in entry), rest or None)
        )


class EventLog:
    def __init__(self) -> None:
        self.all: deque[Event] = deque(maxlen=_KEPT)
        self._unmatched: deque[Event] = deque(maxlen=_KEPT)

    def add(self, packed: list[Any]) -> None:
        events = [Event.read(entry) for entry in unpack(packed)]
        self.all += events
        self._unmatched += events

    def take(self, name: str, where: Callable[[Any], object] | None) -> Event | None:
        """The oldest that fits, of those that no wait has taken."""
        for index, event in enumerate(self._unmatched):
            if event.name == name and (where is None or where(event.data)):
                del self._unmatched[index]
                return event
        return None
