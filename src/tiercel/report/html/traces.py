"""Packs a trace for the page: masked again, compressed, and never cut in the middle."""

import base64
import hashlib
import zlib
from collections.abc import Container
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from tiercel.core.formats import is_readable
from tiercel.core.secrets import mask, mask_data
from tiercel.core.text import printable
from tiercel.ui.trace.format import FORMAT, Event, Step

_SHARED_FROM = 2048
"""Longer strings are mostly style sheets, fonts and images, which an app's traces have in common."""
_LAST_EVENTS = 50


class Unusable(Exception):
    """Its message says why the trace cannot be shown."""


class _Version(Struct):
    format: int


class StoredTrace(Struct):
    """A `Trace` whose pages, which are most of it, are parsed only if there is room for them."""

    steps: list[Step]
    events: list[Event]
    pages: Raw
    notes: list[str]

    @classmethod
    def of(cls, data: bytes) -> "StoredTrace | None":
        """None for another program's file of the same name."""
        try:
            version = msgspec.json.decode(data, type=_Version).format
        except msgspec.ValidationError:
            return None
        if not is_readable(version, FORMAT):
            raise Unusable(f"This trace is in format {version}, which needs a newer Tiercel.")
        return msgspec.json.decode(data, type=cls)

    def outline(self, *, brief: bool = False) -> str:
        """Everything but the pages. If `brief`, only the last problems and the last other events."""
        events, notes = self.events, self.notes
        if brief:
            problems = [one for one in events if one.is_problem or one.kind == "flash"]
            kept = set(map(id, problems[-_LAST_EVENTS:] + events[-_LAST_EVENTS:]))
            events = [one for one in events if id(one) in kept]
            if left_out := len(self.events) - len(events):
                notes = [*notes, f"{left_out:,} earlier events did not fit in the report."]
        plain = msgspec.to_builtins({"steps": self.steps, "events": events, "notes": notes})
        masked = mask_data(plain, cache(lambda text: mask(printable(text))))
        for shown, event in zip(masked["events"], events, strict=True):
            shown["kind"] = event.kind  # even if somebody's password is "request"
        return _packed(masked)

    def packed_pages(self, known: Container[str]) -> tuple[str, dict[str, str | None]]:
        """The pages, and by digest the long strings taken out of them: None for one that is `known`."""
        strings: dict[str, str | None] = {}

        def without_long_strings(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(without_long_strings, value))
            if isinstance(value, dict):
                return {key: without_long_strings(item) for key, item in value.items()}
            if not isinstance(value, str) or len(value) < _SHARED_FROM:
                return value
            digest = hashlib.sha256(value.encode()).hexdigest()
            if digest not in strings:
                strings[digest] = None if digest in known else _packed(mask(value))
                positions[digest] = len(positions)
            return {"$string": positions[digest]}

        positions: dict[str, int] = {}
        return _packed(mask_data(without_long_strings(msgspec.json.decode(self.pages)), cache(mask))), strings


def _packed(value: object) -> str:
    """What `trace_data.js` unpacks."""
    return base64.b64encode(zlib.compress(msgspec.json.encode(value))).decode()
