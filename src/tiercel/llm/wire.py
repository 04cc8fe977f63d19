"""What the codecs share: JSON, taking keys out of it, and server-sent events.

A decoder opens a copy of an object and takes out the keys that it models. What is left is the `extra`.
"""

import json
from collections.abc import Iterator
from typing import Any, NoReturn

import msgspec

from tiercel.core.secrets import mask
from tiercel.llm.form import UNPARSED, Json

NUMBER = (int, float)
_KINDS = {str: "text", int: "a number", float: "a number", bool: "true or false", list: "a list"}
_decode = msgspec.json.Decoder().decode


class Malformed(ValueError):
    """The body is not what its protocol says."""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def loads(text: str | bytes) -> Any:
    try:
        return _decode(text)
    except ValueError:
        # Several times slower, but it takes the half of a surrogate pair that a JavaScript chunk can end in.
        return json.loads(text, parse_constant=_refuse)


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def to_bytes(value: Any) -> bytes:
    return dumps(value).encode("utf-8", "backslashreplace")


def brief(value: Any, limit: int = 160) -> str:
    """A value for a message. It is masked first, since half a secret would no longer be recognised."""
    return _shortened(mask(dumps(value)), limit)


def quoted(arguments: Any) -> str:
    """Like `brief`, but text that should have been JSON is shown as it is, without a second escaping."""
    return _shortened(mask(arguments), 160) if type(arguments) is str and arguments else brief(arguments)


def contrast(one: Any, other: Any) -> tuple[str, str]:
    """Two values for a message. Long ones are shown from just before the place where they part."""
    texts = mask(dumps(one)), mask(dumps(other))
    parting = next(
        (at for at, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts))
    )
    start = max(0, parting - 40) if max(map(len, texts)) > 160 else 0
    first, second = ("..." * bool(start) + _shortened(text[start:], 160) for text in texts)
    return first, second


def _shortened(text: str, limit: int) -> str:
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:limit])
    return visible if len(text) <= limit else f"{visible}..."


def opened(value: Any, what: str) -> Json:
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
    if (value := take(data, key, kind)) is None:
        raise Malformed(f'"{key}" is missing from {brief(data)}')
    return value


def inner(data: Json, key: str) -> Json:
    """Take out a nested object. `close` puts back what is left of it."""
    value: Json = take(data, key, dict, {}).copy()
    return value


def close(data: Json, key: str, rest: Json) -> Json:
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
    try:
        return loads(text) if type(text) is str else {UNPARSED: text}
    except ValueError:
        return {UNPARSED: text}


def is_unparsed(arguments: Any) -> bool:
    return type(arguments) is dict and UNPARSED in arguments and len(arguments) == 1


def arguments_text(arguments: Any) -> Any:
    return arguments[UNPARSED] if is_unparsed(arguments) else dumps(arguments)


def joined(pieces: list[str]) -> str:
    """Deltas as one text, in which the halves of a surrogate pair meet again."""
    text = "".join(pieces)
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_stream(text: str) -> bool:
    return text[:64].lstrip("\ufeff\r\n").startswith(("data:", "event:", ":", "id:", "retry:"))


def events_in(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each event's name and data, and whether a blank line ended it."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    name, data = "", None
    lines = text.removeprefix("\ufeff").split("\n")
    if not lines[-1]:
        lines.pop()
    for line in lines:
        if line.startswith("data:"):
            value = line[6:] if line[5:6] == " " else line[5:]
            data = value if data is None else f"{data}\n{value}"
        elif not line:
            if data:
                yield name, data, True
            name, data = "", None
        elif line.startswith("event:"):
            name = line[6:].strip()
    if data is not None or name:
        yield name, data or "", False
