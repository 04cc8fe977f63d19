"""Fills `{port}`, `{server.url}` and similar into commands and values.

Only known names are replaced, so JSON and `${VAR}` pass through.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

Command = str | Sequence[str]
"""A shell line, or a list of arguments."""
Values = Mapping[str, str | Callable[[], str]]
"""A value may be a function, which is called only if its placeholder is used."""

PLACEHOLDER = r"(?<!\$)\{([\w.-]+)\}"


def names_in(value: object) -> Iterator[str]:
    """Whatever is written like a placeholder, in a string or anywhere inside a table."""
    if isinstance(value, str):
        if "{" in value:
            yield from re.findall(PLACEHOLDER, value)
    elif isinstance(value, Mapping):
        yield from names_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from names_in(item)
    else:
        for field in getattr(value, "__struct_fields__", ()):
            if inner := getattr(value, field):
                yield from names_in(inner)


def look_up(name: str, values: Values) -> str:
    """A placeholder's value, computed now if it is a function."""
    value = values[name]
    return value if isinstance(value, str) else value()


def fill(text: str, values: Values) -> str:
    """The text with its known placeholders replaced, and nothing quoted. Not for shell lines."""
    return re.sub(
        PLACEHOLDER, lambda found: look_up(found[1], values) if found[1] in values else found[0], text
    )
