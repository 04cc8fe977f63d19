"""The differences between two JSON values, ignoring noise. No I/O.

No rule reaches inside tool arguments, schemas or tool results: those are compared exactly.
"""

import re
from datetime import datetime
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Any

from msgspec import UNSET, Struct, json

from tiercel.config.parity import IGNORED, Parity, tolerated_seconds
from tiercel.llm.wire import parse_arguments

Place = tuple[str | int, ...]
EXTRA = "extra"
"""The key under which a view keeps what is not modelled. Paths and rules leave it out."""

IDS = frozenset(
    {"id", "call_id", "tool_call_id", "tool_use_id", "item_id", "response_id", "previous_response_id"}
)
_EXACT = frozenset(
    {"arguments", "parameters", "input_schema", "output_schema", "input_examples", "schema", "result"}
)
_EXACT_IN_TOOL_BLOCKS = frozenset({"input", "output", "content", "action", "operation", "results"})
_TOOL_BLOCKS = ("tool_use", "_call", "_result", "_output")
_TIME_KEY = re.compile(
    r"(?:^|_)(?:at|time|timestamp|date|ts|ms|seconds|expires|updated)$|[a-z](?:At|Time|Ms)$"
)
_MOST_PAIRS = 1000 * 1000
_encode = json.Encoder().encode
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


class Change(Struct, frozen=True, gc=False):
    """One value that differs, and its place."""

    place: Place
    old: Any
    """`UNSET` if it is absent."""
    new: Any
    exact: bool = False
    """It lies in tool arguments, a schema or a tool result."""


class Rules:
    """Which differences are noise, according to [parity]."""

    def __init__(self, table: Parity) -> None:
        self.relabel_ids = table.relabel_ids
        self._seconds, self._decimals = tolerated_seconds(table.time_tolerance), table.decimals
        self.by_last_key: dict[str, list[tuple[str, ...]]] = {}
        for rule in (*(rule for rule in IGNORED if rule not in table.keep), *table.ignore):
            keys = tuple(re.sub(r"\[\d*\]", "", rule).split("."))
            self.by_last_key.setdefault(keys[-1], []).append(keys)

    def ignores(self, place: Place, key: str) -> bool:
        """Whether a key is ignored. A rule names whole keys, at the end of a path."""
        for rule in self.by_last_key[key]:
            if len(rule) == 1:
                return True
            keys = [step for step in (*place, key) if type(step) is str and step != EXTRA]
            if tuple(keys[-len(rule) :]) == rule:
                return True
        return False

    def tolerates(self, key: str | int, old: Any, new: Any) -> bool:
        """Whether two times or numbers are within the tolerance."""
        if type(old) is str and type(new) is str:
            return bool(_DATE.match(old)) and _is_time(key) and _seconds_between(old, new) <= self._seconds
        if type(old) not in (int, float) or type(new) not in (int, float) or max(abs(old), abs(new)) > 1e300:
            return False
        gap = abs(old - new)
        if _is_time(key):
            in_milliseconds = str(key).endswith(("ms", "Ms")) or min(old, new) > 1e11
            return bool(gap <= self._seconds * (1000 if in_milliseconds else 1))
        return bool(round(gap * 10**self._decimals, 6) < 1)


def _is_time(key: str | int) -> bool:
    return type(key) is str and (key == "created" or _TIME_KEY.search(key) is not None)


def _seconds_between(old: str, new: str) -> float:
    try:
        return abs((datetime.fromisoformat(old) - datetime.fromisoformat(new)).total_seconds())
    except (ValueError, TypeError):
        return float("inf")


def same(old: Any, new: Any) -> bool:
    """Equality as JSON means it: `true` is not `1`."""
    if old != new:
        return False
    kind = type(old)
    if kind is dict:
        return _identical(old, new) or all(same(value, new[key]) for key, value in old.items())
    if kind is list:
        return _identical(old, new) or all(map(same, old, new))
    return (kind is bool) == (type(new) is bool)


def _identical(old: Any, new: Any) -> bool:
    """For values that are `==`: whether their types and their order match too. The quickest way there is."""
    try:
        return _encode(old) == _encode(new)
    except UnicodeEncodeError:  # half a surrogate pair
        return False


def _is_exact(key: str, holder: dict[str, Any]) -> bool:
    return key in _EXACT or (
        key in _EXACT_IN_TOOL_BLOCKS
        and (holder.get("role") in ("tool", "function") or str(holder.get("type")).endswith(_TOOL_BLOCKS))
    )


class Diff:
    """The changes between two values.

    `linked` means that ids refer to each other, so equal parts are searched for them too.
    """

    def __init__(self, old: Any, new: Any, rules: Rules, root: Place = (), *, linked: bool = False) -> None:
        self.changes: list[Change] = []
        self.ignored: list[Place] = []
        self.tolerated: list[Place] = []
        self._rules = rules
        self._linked = linked
        self._new_ids: dict[str, str] = {}
        self._old_ids: dict[str, str] = {}
        if old is not new and not (old == new and _identical(old, new)):
            self._values(old, new, root)

    def _values(self, old: Any, new: Any, place: Place) -> None:
        kind = type(old)
        if kind is dict and type(new) is dict:
            self._objects(old, new, place)
        elif kind is list and type(new) is list:
            self._lists(old, new, place)
        elif same(old, new):
            pass
        elif place and self._rules.tolerates(place[-1], old, new):
            self.tolerated.append(place)
        else:
            self.changes.append(Change(place, old, new))

    def _objects(self, old: dict[str, Any], new: dict[str, Any], place: Place) -> None:
        linked = self._linked
        for key, before in old.items():
            after = new.get(key, UNSET)
            if before == after:
                kind = type(before)
                if kind is dict or kind is list:
                    if not linked and _identical(before, after):
                        continue
                elif kind is type(after) and not (linked and key in IDS):
                    continue
            self._member(key, before, after, old, place)
        if old.keys() != new.keys():
            for key in new:
                if key not in old:
                    self._member(key, UNSET, new[key], new, place)

    def _member(self, key: str, old: Any, new: Any, holder: dict[str, Any], place: Place) -> None:
        here = (*place, key)
        if key in self._rules.by_last_key and self._rules.ignores(place, key):
            if old != new:
                self.ignored.append(here)
        elif key in IDS and self._rules.relabel_ids and type(old) is str and type(new) is str and old and new:
            if self._new_ids.setdefault(old, new) != new or self._old_ids.setdefault(new, old) != old:
                self.changes.append(Change(here, old, new))
        elif _is_exact(key, holder):
            texts = key == "arguments" and type(old) is str and type(new) is str and old != new
            if not (same(parse_arguments(old), parse_arguments(new)) if texts else same(old, new)):
                self.changes.append(Change(here, old, new, exact=True))
        else:
            self._values(old, new, here)

    def _lists(self, old: list[Any], new: list[Any], place: Place) -> None:
        pairs = enumerate(zip(old, new, strict=True)) if len(old) == len(new) else _aligned(old, new)
        for index, (before, after) in pairs:
            self._values(before, after, (*place, index))


def _aligned(old: list[Any], new: list[Any]) -> list[tuple[int, tuple[Any, Any]]]:
    """Pairs like with like, so that one lost item is one change and not a shift of all that follow."""

    def marks(items: list[Any]) -> list[str]:
        bare = ({k: v for k, v in one.items() if k not in IDS} if type(one) is dict else one for one in items)
        return list(map(repr, bare))

    pairs = []
    for start, end, new_start, new_end in _stretches(marks(old), marks(new)):
        for step in range(max(end - start, new_end - new_start)):
            before = old[start + step] if start + step < end else UNSET
            after = new[new_start + step] if new_start + step < new_end else UNSET
            pairs.append((new_start + step if before is UNSET else start + step, (before, after)))
    return pairs


def _stretches(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """The ranges that correspond. Of long lists only the ends are matched, since difflib is quadratic."""
    if len(old) * len(new) <= _MOST_PAIRS:
        return [block[1:] for block in SequenceMatcher(None, old, new).get_opcodes()]
    tail = sum(takewhile(bool, map(eq, reversed(old), reversed(new))))
    end, new_end = len(old) - tail, len(new) - tail
    return [(0, end, 0, new_end), (end, len(old), new_end, len(new))]


def shown_place(place: Place) -> str:
    """A place as a path, such as messages[0].text."""
    steps = (f"[{step}]" if type(step) is int else f".{step}" for step in place if step != EXTRA)
    return "".join(steps).removeprefix(".")


def general(path: str) -> str:
    """A path without its indexes."""
    return re.sub(r"\[\d+\]", "[]", path) if "[" in path else path
