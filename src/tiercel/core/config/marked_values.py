"""Checks the fields whose type marks them as a duration or a regular expression."""

import re
from functools import cache
from typing import Any

from msgspec import Struct, structs

from tiercel.core.waiting import parse_duration


def check_values(record: Struct, title: str) -> None:
    """Raise ValueError for a value that is not what its mark says."""
    for field, marks in _fields(type(record)):
        value = getattr(record, field.name)
        if value is field.default:
            continue
        if isinstance(value, Struct):
            check_values(value, f"{title}.{field.encode_name}")
        elif isinstance(value, str | int | float):
            try:
                if "duration" in marks:
                    parse_duration(value)
                elif "regex" in marks:
                    re.compile(str(value))
            except ValueError as error:
                raise ValueError(f"[{title}] {field.encode_name}: {error}") from None
            except re.error as error:
                raise ValueError(
                    f"[{title}] {field.encode_name} is not a regular expression: {error}."
                ) from None


@cache
def _fields(record: type[Struct]) -> list[tuple[structs.FieldInfo, set[str]]]:
    return [(field, _marks(field.type)) for field in structs.fields(record)]


def _marks(annotation: Any) -> set[str]:
    own = {mark for meta in getattr(annotation, "__metadata__", ()) for mark in meta.extra or ()}
    return own.union(*map(_marks, getattr(annotation, "__args__", ())))
