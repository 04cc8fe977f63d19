"""The events that the app emits through its debug bridge."""

from collections import deque
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from tiercel.ui.js.values import unpack
from tiercel.ui.state.history import History

_KEPT = 10_000
_NAME_KEYS = ("name", "type", "event", "kind")
_DATA_KEYS = ("data", "detail", "payload")
_BOOKKEEPING = ("time", "timestamp", "ts", "t", "at", "seq")


class Event(Struct, frozen=True):
    """An event from the app's debug bridge."""

    name: str
    data: Any = None

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    @classmethod
    def read(cls, entry: Any) -> "Event":
        """Convert an entry of our bridge's log, or of an app's own."""
        if not isinstance(entry, dict):
            return cls(str(entry))
        named = next((key for key in _NAME_KEYS if isinstance(entry.get(key), str)), "")
        rest = {key: value for key, value in entry.items() if key != named and key not in _BOOKKEEPING}
        data = next((entry[key] for key in _DATA_KEYS if key in entry), rest or None)
        return cls(entry.get(named, ""), data)


class EventLog:
    """The latest events of one test."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.all: deque[Event] = deque(maxlen=_KEPT)
        self._unmatched: deque[Event] = deque(maxlen=_KEPT)

    def add(self, packed: list[Any]) -> None:
        """Record a batch from the page."""
        events = [Event.read(entry) for entry in unpack(packed)]
        self.all += events
        self._unmatched += events
        for event in events:
            self._history.add("bridge", event.name, event.data)

    def take(self, name: str, where: Callable[[Any], object] | None) -> Event | None:
        """The oldest matching event that no earlier wait has taken."""
        for index, event in enumerate(self._unmatched):
            if event.name == name and (where is None or where(event.data)):
                del self._unmatched[index]
                return event
        return None
