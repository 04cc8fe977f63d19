"""A notation for JSON types, which validates a value and finds its unknown keys. It never coerces.

`str`, `int`, `float`, `bool`, `dict` and `None` are JSON's own types, and `object` is any value. `[T]` is an
array, a set is a choice of strings, and a tuple is a union. A dictionary is an object: a key that ends in
"?" is optional, and one that ends in "??" may also be null. Like every object in ACP, it may have `_meta`.
"""

import json
from math import inf, isfinite
from typing import Any

from tiercel.core.secrets import mask

Problem = tuple[tuple[str, ...], str]
"""The path to an invalid value, and what is wrong with it."""

_NAMES = {str: "a string", int: "an integer", float: "a number", bool: "a boolean", dict: "an object"}
_NAMES |= {list: "an array", type(None): "null", object: "any value"}
_LONGEST_SHOWN = 80


class Type:
    """One of JSON's own types, and the base of the others."""

    def __init__(self, kind: type, name: str = "") -> None:
        self.kind, self.name = kind, name or _NAMES[kind]

    def resembles(self, value: Any) -> bool:
        """Whether the value is of the right kind, whatever it contains."""
        if (kind := type(value)) is float:  # 1.0 is an integer, and 1e999 is not a number
            kind = int if value.is_integer() else float if isfinite(value) else object
        return self.kind in (kind, object) or (kind, self.kind) == (int, float)

    def problem(self, value: Any) -> Problem | None:
        """The first thing that makes the value invalid."""
        return None if type(value) is self.kind is str or self.resembles(value) else self._unexpected(value)

    def unknown_keys(self, value: Any) -> list[str]:
        """The paths, such as ".locations[].colour", of the keys that the type does not declare."""
        return []

    def _unexpected(self, value: object) -> Problem:
        shown = "" if type(value) in (dict, list) else mask(json.dumps(value, ensure_ascii=False))
        shown = shown if 0 < len(shown) <= _LONGEST_SHOWN else _NAMES[type(value)]
        return (), f"expected {self.name}, got {shown.encode(errors='backslashreplace').decode()}"


class Bounded(Type):
    """An integer in a range, or a string whose length is."""

    def __init__(self, kind: type, name: str, least: int, most: float = inf) -> None:
        super().__init__(kind, name)
        self.least, self.most = least, most

    def problem(self, value: Any) -> Problem | None:
        """A value of another type, or outside the bounds."""
        fits = (
            self.resembles(value) and self.least <= (len(value) if self.kind is str else value) <= self.most
        )
        return None if fits else self._unexpected(value)


class _Choice(Type):
    def __init__(self, words: set[str]) -> None:
        super().__init__(str, f"one of {', '.join(sorted(words))}")
        self.words = words

    def problem(self, value: Any) -> Problem | None:
        return None if type(value) is str and value in self.words else self._unexpected(value)


class Each(Type):
    """An array, or an object with any keys, whose values all have one type."""

    def __init__(self, kind: type, item: object) -> None:
        super().__init__(kind)
        self.item = parse(item)

    def problem(self, value: Any) -> Problem | None:
        """The problem of the first invalid item."""
        if not self.resembles(value):
            return self._unexpected(value)
        for key, item in enumerate(value) if self.kind is list else value.items():
            if found := self.item.problem(item):
                return (f"[{key}]" if self.kind is list else f".{key}", *found[0]), found[1]
        return None

    def unknown_keys(self, value: Any) -> list[str]:
        """Those of an array's items."""
        items = value if self.kind is list and self.resembles(value) else ()
        return [f"[]{path}" for item in items for path in self.item.unknown_keys(item)]


class _Object(Type):
    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(dict)
        self.required = [key for key in fields if not key.endswith("?")]
        self.fields = {
            key.rstrip("?"): parse((inner, None) if key.endswith("??") else inner)
            for key, inner in {"_meta??": dict, **fields}.items()
        }

    def problem(self, value: Any) -> Problem | None:
        if type(value) is not dict:
            return self._unexpected(value)
        for key in self.required:
            if key not in value:
                return (), f'"{key}" is a required property'
        for key, item in value.items():
            if (field := self.fields.get(key)) and (found := field.problem(item)):
                return (f".{key}", *found[0]), found[1]
        return None

    def unknown_keys(self, value: Any) -> list[str]:
        found = []
        for key, item in value.items() if type(value) is dict else ():
            if key not in self.fields:
                found.append(f".{key}")
            elif type(item) is not str and (paths := self.fields[key].unknown_keys(item)):
                found += [f".{key}{path}" for path in paths]
        return found


class Tagged(Type):
    """Objects that the key `tag` tells apart. `other` is the type for any other tag, if one is allowed."""

    def __init__(self, tag: str, other: object = None, /, **variants: object) -> None:
        super().__init__(dict)
        self.tag, self.closed = tag, other is None
        self.other = parse(other or {tag: set(variants)})
        self.variants = {
            word: parse({tag: str, **one} if isinstance(one, dict) else one) for word, one in variants.items()
        }

    def select(self, value: Any) -> Type:
        """The variant that the value's tag names."""
        word = value.get(self.tag) if type(value) is dict else None
        return self.variants.get(word, self.other) if type(word) is str else self.other

    def resembles(self, value: Any) -> bool:
        """Whether it is an object with an allowed tag."""
        return type(value) is dict and not (self.closed and self.select(value) is self.other)

    def problem(self, value: Any) -> Problem | None:
        """The problem that the selected variant finds."""
        return self.select(value).problem(value)

    def unknown_keys(self, value: Any) -> list[str]:
        """Those that the selected variant does not declare."""
        return self.select(value).unknown_keys(value)


class _Union(Type):
    def __init__(self, options: tuple[object, ...]) -> None:
        self.options = list(map(parse, options))
        super().__init__(object, " or ".join(dict.fromkeys(option.name for option in self.options)))

    def resembles(self, value: Any) -> bool:
        return any(option.resembles(value) for option in self.options)

    def problem(self, value: Any) -> Problem | None:
        found = [option.problem(value) for option in self.options if option.resembles(value)]
        if None in found:
            return None
        # The option that got furthest is probably the one that the sender meant.
        return max(filter(None, found), key=lambda one: len(one[0])) if found else self._unexpected(value)

    def unknown_keys(self, value: Any) -> list[str]:
        """A key is known if any option declares it."""
        options = [one.select(value) if isinstance(one, Tagged) else one for one in self.options]
        if len(alike := [one for one in options if one.resembles(value)]) < 2:
            return alike[0].unknown_keys(value) if alike else []
        if items := [one.item for one in alike if isinstance(one, Each)]:
            return Each(list, tuple(items)).unknown_keys(value)
        fields = {
            key: inner for one in alike if isinstance(one, _Object) for key, inner in one.fields.items()
        }
        return _Object(fields).unknown_keys(value)


class Open(Type):
    """An object that the protocol lets anyone extend, so that no key in it is unknown, at any depth."""

    def __init__(self, inner: object) -> None:
        super().__init__(dict)
        self.inner = parse(inner)

    def problem(self, value: Any) -> Problem | None:
        """The problem that the inner type finds."""
        return self.inner.problem(value)


def parse(notation: Any) -> Type:
    """The type that the notation describes."""
    match notation:
        case Type():
            return notation
        case dict():
            return _Object(notation)
        case list():
            return Each(list, notation[0])
        case set():
            return _Choice(notation)
        case tuple():
            return _Union(notation)
    return Type(notation or type(None))
