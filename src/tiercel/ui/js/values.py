"""Converts Python values for a page's script, and back. `main/script.js` is the other half."""

import json
import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import Any

__tracebackhide__ = True

_TAG = "$tiercel"
_LARGEST_EXACT = 2**53
_LARGEST_EXACT_FLOAT = float(_LARGEST_EXACT)
_EPOCH = datetime.fromtimestamp(0, UTC)
_DEEPEST = 100
"""The same limit as for returned values."""


class Reference:
    """Stands for a value that `kept.js` holds in the page."""

    key: str


def pack(value: object) -> str:
    """A value as JSON text, because a protocol could drop a key named "__proto__" from an object."""
    return json.dumps(_tagged(value))


def _tagged(value: object, depth: int = 0) -> Any:
    if depth > _DEEPEST + 1:  # the arguments are a list themselves
        raise ValueError(f"A script's argument is nested deeper than the limit of {_DEEPEST} levels.")
    match value:
        case None | bool() | str():
            return value
        case int():
            return value if abs(value) <= _LARGEST_EXACT else {_TAG: "bigint", "value": str(value)}
        case float():
            text = str(value).replace("inf", "Infinity")
            return value if math.isfinite(value) and text != "-0.0" else {_TAG: "number", "value": text}
        case datetime():
            return {_TAG: "date", "value": round(value.timestamp() * 1000)}
        case Reference():
            return {_TAG: "kept", "value": value.key}
        case PurePath():
            return str(value)
        case Mapping():
            return {str(key): _tagged(item, depth + 1) for key, item in value.items()}
        case list() | tuple() | set() | frozenset() | bytes():
            return [_tagged(item, depth + 1) for item in value]
    hint = " Use locator.js(), which passes its element." if hasattr(value, "click") else ""
    raise TypeError(f"A {type(value).__name__} cannot be passed to a page's script.{hint}")


def unpack(value: Any, places: Sequence[Any] = ()) -> Any:
    """The Python value for what a script returned. `places` are the objects of a graph."""
    if isinstance(value, list):
        return [unpack(item, places) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) <= _LARGEST_EXACT_FLOAT:
        return int(value)  # a protocol may send whole numbers past 32 bits as floats
    if not isinstance(value, dict):
        return value
    match value.get(_TAG):
        case "number":
            return float(value["value"])
        case "bigint":
            return int(value["value"])
        case "date":
            return None if isinstance(value["value"], dict) else _date(value["value"])
        case "graph":
            return _graph(*value["value"])
        case "place":
            return places[value["value"]]
    return {key: unpack(item, places) for key, item in value.items()}


def _graph(root: Any, table: list[Any]) -> Any:
    """Every object exists before any is filled. An entry that is no list or record came from `toJSON`."""
    places: list[Any] = [[] if isinstance(entry, list) else {} for entry in table]
    for index in sorted(range(len(table)), key=lambda index: _is_container(table[index])):
        members = unpack(table[index], places)
        if not _is_container(table[index]):
            places[index] = members
        elif isinstance(members, list):
            places[index] += members
        else:
            places[index] |= members
    return unpack(root, places)


def _is_container(entry: object) -> bool:
    return isinstance(entry, list) or (isinstance(entry, dict) and _TAG not in entry)


def _date(milliseconds: float) -> datetime:
    try:
        return _EPOCH + timedelta(milliseconds=milliseconds)
    except OverflowError:  # apps write "never" as the last date that JavaScript has
        return (datetime.max if milliseconds > 0 else datetime.min).replace(tzinfo=UTC)
