"""Turns the TOML and JSON that users write into typed records, or into a message that names the mistake."""

import operator
import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from tiercel.core.errors import UsageError, suggest
from tiercel.core.files import MIB, read_text, shown
from tiercel.core.secrets import mask
from tiercel.core.text import shorten
from tiercel.core.waiting import parse_duration

__tracebackhide__ = True

T = TypeVar("T")
Place = tuple[str | int, ...]

DEEPEST = 200
"""How many lists and tables may lie inside one another. Code that walks the data may then recurse."""
_ENDLESS_KEY = (
    rf"""(?m)(?:^|[{{,])[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){{{DEEPEST}}}"""
)
_PRIVATE_KEY = "(?i)credentials|password|headers|cookies"
"""A value of the wrong type under such a key is not repeated. Nothing has declared it as a secret yet."""
_TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def read_toml(path: Path, *, limit: int = 16 * MIB) -> dict[str, Any]:
    """A TOML file's data. Raises UsageError if it is invalid, too large or too deep."""
    import tomllib

    text = read_text(path, limit=limit)
    if text.count(".") >= DEEPEST and re.search(_ENDLESS_KEY, text):  # tomllib needs quadratic time for it
        raise too_deep(shown(path))
    try:
        return shallow(tomllib.loads(text), shown(path))
    except RecursionError:
        raise too_deep(shown(path)) from None
    except ValueError as error:
        raise UsageError(
            f"{shown(path)}: is not valid TOML: {error}.{_toml_hint(text, str(error))}"
        ) from None


def _toml_hint(text: str, error: str) -> str:
    found = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(found[1]) - 1] if found else ""
    if re.search("[“”‘’]", line):
        return " That line has curly quotes; use straight ones."
    if odd := re.search("[\u00a0\u200b\u3000\ufeff]", line):
        return f" That line has the invisible character U+{ord(odd[0]):04X}; remove it."
    return " For a backslash, use 'single quotes'." if "\\" in line else ""


def read_json(path: Path, *, limit: int = 16 * MIB) -> Any:
    """A JSON file's data. Raises UsageError if it is invalid, too large or too deep."""
    import json

    try:
        return shallow(json.loads(read_text(path, limit=limit)), shown(path))
    except RecursionError:
        raise too_deep(shown(path)) from None
    except ValueError as error:
        raise UsageError(f"{shown(path)}: is not valid JSON: {error}.") from None


def is_too_deep(data: Any) -> bool:
    """Whether lists and tables are nested more than DEEPEST levels."""
    level = [data]
    for _ in range(DEEPEST + 1):
        holders = [one.values() if type(one) is dict else one for one in level if type(one) in (dict, list)]
        if not holders:
            return False
        level = [item for holder in holders for item in holder]
    return True


def parsed_too_deep(text: str | bytes, data: Any) -> bool:
    """Whether `data`, parsed from the JSON `text`, is too deep. Few brackets spare it the walk."""
    if len(text) <= 2 * DEEPEST:
        return False
    openings = (
        text.count("{") + text.count("[") if isinstance(text, str) else text.count(b"{") + text.count(b"[")
    )
    return openings > DEEPEST and is_too_deep(data)


def unusable_character(data: object) -> str:
    """The first that JSON or TOML can hold, and no path, argument or variable can. Empty if there is none."""
    if isinstance(data, dict | list):
        for item in [*data, *data.values()] if isinstance(data, dict) else data:
            if char := unusable_character(item):
                return char
    elif isinstance(data, str) and (found := re.search("[\0\ud800-\udfff]", data)):
        return found[0]
    return ""


def too_deep(where: str) -> UsageError:
    """The error for data that is nested too deeply."""
    return UsageError(f"{where}: is nested deeper than the limit of {DEEPEST} levels. Flatten it.")


def shallow(data: T, where: str) -> T:
    """Return the data, or raise UsageError if it is nested too deeply."""
    if is_too_deep(data):
        raise too_deep(where)
    return data


def convert(data: Any, record: type[T], where: str) -> T:
    """`data` as a `record`. `where` starts the message of a mistake, and is usually the file's name."""
    try:
        return msgspec.convert(data, record)
    except msgspec.ValidationError as error:
        # msgspec hides the keys of tables in its paths, so the place is found by a walk of our own.
        found = next(_mistakes(data, types.type_info(record), ()), None)
        raise UsageError(f"{where}: {found or error}") from None
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise UsageError(f"{where}: has {half!a}, which is half of a character. Remove it.") from None


def _title(place: Place, *, table: bool = False) -> str:
    """("layer", "unit", "needs", 0) as '[layer.unit] needs[0]'."""
    parts: list[str] = []
    for part in place:
        if isinstance(part, int):
            parts.append(f"{parts.pop() if parts else 'item '}[{part}]")
        else:
            parts.append(part)
    if table or not parts:
        return f"[{'.'.join(parts)}]" if parts else "the top level"
    return f"[{'.'.join(parts[:-1])}] {parts[-1]}" if parts[:-1] else parts[-1]


def _mistakes(value: Any, kind: types.Type, place: Place) -> Iterator[str]:
    options = [_bare(option) for option in getattr(_bare(kind), "types", [kind])]
    fitting = [option for option in options if _fits(value, option)]
    match fitting:
        case []:
            wanted = " or ".join(dict.fromkeys(filter(None, map(_TYPE_WORDS.get, map(_json_type, options)))))
            is_private = any(re.search(_PRIVATE_KEY, str(key)) for key in place)
            yield f"{_title(place)} must be {wanted}{'' if is_private else f', but is {_found(value)}'}."
        case [types.StructType() as record]:
            yield from _record_mistakes(value, record, place)
        case [types.DictType(value_type=inner)]:
            for key, item in value.items():
                yield from _mistakes(item, inner, (*place, key))
        case [types.CollectionType(item_type=inner, min_length=least)]:
            if least and not value:
                yield f"{_title(place)} must not be empty."
            for index, item in enumerate(value):
                yield from _mistakes(item, inner, (*place, index))
        case [only]:
            yield from _value_mistakes(value, only, place)


def _record_mistakes(value: dict[str, Any], record: types.StructType, place: Place) -> Iterator[str]:
    fields = {field.encode_name: field for field in record.fields}
    title = _title(place, table=True)
    for key, item in value.items():
        if key in fields:
            yield from _mistakes(item, fields[key].type, (*place, key))
        elif record.forbid_unknown_fields:
            yield f'{title} has the unknown key "{key}". {suggest(key, fields)}'
    yield from (
        f'{title} lacks the key "{key}".' for key in fields if fields[key].required and key not in value
    )


def _value_mistakes(value: Any, kind: types.Type, place: Place) -> Iterator[str]:
    choices = (
        [member.value for member in kind.cls]
        if isinstance(kind, types.EnumType)
        else getattr(kind, "values", ())
    )
    if choices and value not in choices:
        yield f'{_title(place)} cannot be "{value}". {suggest(str(value), map(str, choices))}'
    if isinstance(kind, types.DateType):
        try:
            msgspec.convert(value, date)
        except msgspec.ValidationError:
            yield f"{_title(place)} must be a date such as 2027-03-31, but is {_found(value)}."
    if getattr(kind, "min_length", None) and not value:
        yield f"{_title(place)} must not be empty."
    if (pattern := getattr(kind, "pattern", None)) and not re.search(pattern, value):
        yield f'{_title(place)} cannot be "{value}". It must match {pattern}'
    for limit, words, holds in (
        ("gt", "more than", operator.gt),
        ("ge", "at least", operator.ge),
        ("lt", "less than", operator.lt),
        ("le", "at most", operator.le),
    ):
        if (bound := getattr(kind, limit, None)) is not None and not holds(value, bound):
            yield f"{_title(place)} must be {words} {bound:g}, but is {value}."


def _bare(kind: types.Type) -> types.Type:
    return kind.type if isinstance(kind, types.Metadata) else kind


def _json_type(kind: types.Type) -> str:
    match kind:
        case types.StrType() | types.EnumType():
            return "str"
        case types.LiteralType(values=values):
            return type(values[0]).__name__
        case types.IntType() | types.FloatType() | types.BoolType() | types.NoneType():
            return type(kind).__name__.removesuffix("Type").lower()
        case types.CollectionType() | types.TupleType():
            return "array"
        case types.DictType() | types.StructType():
            return "object"
    return "any"


def _type_of(value: Any) -> str:
    name = type(value).__name__
    return {"list": "array", "tuple": "array", "dict": "object", "NoneType": "none"}.get(name, name)


def _fits(value: Any, kind: types.Type) -> bool:
    wanted, found = _json_type(kind), _type_of(value)
    return wanted in ("any", found) or (wanted, found) == ("float", "int")


def _found(value: Any) -> str:
    if isinstance(value, str):
        return f'the text "{shorten(mask(value), 60)}"'
    return _TYPE_WORDS[_type_of(value)] if isinstance(value, list | dict) else str(value).lower()


def check_values(record: msgspec.Struct, title: str) -> None:
    """Raise ValueError for a value that is annotated as a duration or a regex, and is not one."""
    for field, marks in _fields(type(record)):
        value = getattr(record, field.name)
        if value is field.default:
            continue
        if isinstance(value, msgspec.Struct):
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
def _fields(record: type[msgspec.Struct]) -> list[tuple[msgspec.structs.FieldInfo, set[str]]]:
    return [(field, _marks(field.type)) for field in msgspec.structs.fields(record)]


def _marks(annotation: Any) -> set[str]:
    own = {mark for meta in getattr(annotation, "__metadata__", ()) for mark in meta.extra or ()}
    return own.union(*map(_marks, getattr(annotation, "__args__", ())))
