"""What the codecs share: JSON, and taking keys out of it.

A decoder opens a copy of an object and takes out the keys that it models. What is left is the `extra`.
"""

import json
from collections.abc import Callable
from os.path import commonprefix
from typing import Any, NoReturn

import msgspec

from tiercel.core.secrets import mask
from tiercel.core.text import shorten
from tiercel.core.validation import parsed_too_deep
from tiercel.llm.form import UNPARSED, Json, Part, Text

NUMBER = (int, float)
_KINDS = {str: "text", int: "a number", float: "a number", bool: "true or false", list: "a list"}
_decode = msgspec.json.Decoder().decode


class Malformed(ValueError):
    """The body is not what its protocol says."""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def loads(text: str | bytes) -> Any:
    """Parse JSON. Raises RecursionError past the limit of nesting, so that later code may recurse safely."""
    try:
        value = _decode(text)
    except ValueError:
        # Several times slower, but it takes the half of a surrogate pair that a JavaScript chunk can end in.
        value = json.loads(text, parse_constant=_refuse)
    if parsed_too_deep(text, value):
        raise RecursionError
    return value


dumps = json.JSONEncoder(ensure_ascii=False, default=msgspec.to_builtins).encode
"""TOML's dates and times become text."""


def to_bytes(value: Any) -> bytes:
    """Encode JSON as UTF-8."""
    return dumps(value).encode("utf-8", "backslashreplace")


def brief(value: Any, limit: int = 160) -> str:
    """A value for a message. It is masked first, since half a secret would no longer be recognised."""
    return _shown(mask(dumps(value)), limit)


def quoted(arguments: Any) -> str:
    """Like `brief`, but text that should have been JSON is shown as it is, without a second escaping."""
    return _shown(mask(arguments)) if type(arguments) is str and arguments else brief(arguments)


def contrast(one: Any, other: Any) -> tuple[str, str]:
    """Two values for a message. Long ones are shown from just before their first difference."""
    texts = mask(dumps(one)), mask(dumps(other))
    same = len(commonprefix(texts))  # noqa: RUF071
    start = max(0, same - 40) if max(map(len, texts)) > 160 else 0
    first, second = ("..." * bool(start) + _shown(text[start:]) for text in texts)
    return first, second


def _shown(masked: str, limit: int = 160) -> str:
    """Shortened, and with unprintable characters escaped."""
    return "".join(
        char if char.isprintable() else ascii(char)[1:-1] for char in shorten(masked, limit, masker=str)
    )


def opened(value: Any, what: str) -> Json:
    """A copy of an object, to take keys out of. `what` names it in the error if it is no object."""
    if type(value) is not dict:
        raise Malformed(f"{what} is {brief(value)}, not an object")
    return value.copy()


def take(data: Json, key: str, kind: type | tuple[type, ...], default: Any = None) -> Any:
    """Remove a key and return its value. Null counts as absent."""
    value = data.pop(key, None)
    if type(value) is kind or (type(kind) is tuple and type(value) in kind):
        return value
    if value is None:
        return default
    wanted = _KINDS.get(kind[0] if isinstance(kind, tuple) else kind, "an object")
    raise Malformed(f'"{key}" is {brief(value)}, not {wanted}')


def need(data: Json, key: str, kind: type | tuple[type, ...]) -> Any:
    """Like `take`, for a required key."""
    if (value := take(data, key, kind)) is None:
        raise Malformed(f'"{key}" is missing from {brief(data)}')
    return value


def take_content(data: Json, key: str, decode_part: Callable[[Any], Part]) -> tuple[Part, ...]:
    """Take out content, which every protocol gives as either text or a list of parts."""
    content = take(data, key, (list, str), ())
    if type(content) is str:
        return (Text(content),) if content else ()
    return tuple(map(decode_part, content))


def inner(data: Json, key: str) -> Json:
    """Take out a nested object. `close` puts back what is left of it."""
    value: Json = take(data, key, dict, {}).copy()
    return value


def close(data: Json, key: str, rest: Json) -> Json:
    """Put what is left of a nested object back under its key."""
    if rest:
        data[key] = rest
    return data


def built(fields: Json, extra: Json) -> Json:
    """An object for the wire: the fields that are not None, and `extra` back in its place."""
    data = {key: value for key, value in fields.items() if value is not None}
    for key, value in extra.items():
        both = type(value) is dict and type(data.get(key)) is dict
        data[key] = built(data[key], value) if both else value
    return data


def parse_arguments(text: Any) -> Any:
    """Parse a tool call's arguments. What is not JSON text is kept under `UNPARSED`."""
    try:
        return loads(text) if type(text) is str else {UNPARSED: text}
    except ValueError:
        return {UNPARSED: text}


def is_unparsed(arguments: Any) -> bool:
    """Whether the arguments were not JSON text."""
    return type(arguments) is dict and UNPARSED in arguments and len(arguments) == 1


def arguments_text(arguments: Any) -> Any:
    """The reverse of `parse_arguments`."""
    return arguments[UNPARSED] if is_unparsed(arguments) else dumps(arguments)


def joined(pieces: list[str]) -> str:
    """Deltas as one text, in which the halves of a surrogate pair meet again."""
    text = "".join(pieces)
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
