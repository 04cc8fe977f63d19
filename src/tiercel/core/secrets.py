"""Masks secrets before text reaches the disk or the screen.

The set is process-wide on purpose: a value that is secret to one part is secret to all.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

MASK = "***"
INHERITED = "TIERCEL_SECRET_NAMES"
"""Names the variables that hold secrets, for a Tiercel process started by another."""

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)S?(?![A-Z])")
_SHORTEST_GUESSED = 8
# The value must look like a credential, or prose and a Rust path such as `authorization::tests` would go too.
_AUTHORIZATION = rb"""(?ix)
    ( authorization (?:\\?["'])? [ \t]* [:=,] [ \t]* (?:b?\\?["'])? )
    (?: (?:digest\ |oauth\ |aws4-) [^\r\n]+
      | (?:(?:bearer|basic|token|bot|negotiate|api-?key)\ +|\*\*\*) [^\s"'\\]+
      | (?:[a-z]+\ +)? (?=[^\s"'\\:]*\d) [\w.~+/=-]{8,} )"""
_LONGEST_HELD_LINE = 1 << 16

_values: set[str] = set()
_forms: tuple[bytes, ...] | None = ()


def add(value: str) -> None:
    global _forms
    if value.strip() and value not in _values:
        _values.add(value)
        _forms = None


def add_from(environment: Mapping[str, str]) -> None:
    """Register the values of variables that are named like secrets."""
    inherited = environment.get(INHERITED, "").split(",")
    for name, value in environment.items():
        if name in inherited or (
            len(value) >= _SHORTEST_GUESSED and name != INHERITED and _SECRET_NAME.search(name.upper())
        ):
            add(value)


def is_secret(value: str) -> bool:
    return value in _values


def fresh() -> str:
    """A new random secret, already registered."""
    value = os.urandom(16).hex()
    add(value)
    return value


def _spellings(value: str) -> set[str]:
    import html
    import json
    from urllib.parse import quote, quote_plus

    escaped = json.dumps(value)[1:-1]
    spellings = {
        value.strip(),
        escaped,
        escaped.replace("/", "\\/"),
        json.dumps(escaped)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        repr(value)[1:-1],
        html.escape(value),
        html.escape(value, quote=False),
        quote(os.fsencode(value), safe=""),
        quote_plus(os.fsencode(value)),
    }
    # Streams are masked line by line, so each line of a key file is a secret of its own.
    return spellings | {line for line in map(str.strip, value.splitlines()) if len(line) >= _SHORTEST_GUESSED}


def _known_forms() -> tuple[bytes, ...]:
    global _forms
    while (forms := _forms) is None:
        values = _values.copy()
        spellings = {_encode(spelling) for value in values for spelling in _spellings(value)}
        _forms = tuple(sorted(spellings, key=len, reverse=True))
        if values != _values:  # another thread added one meanwhile
            _forms = None
    return forms


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def mask_bytes(data: bytes) -> bytes:
    for form in _known_forms():
        data = data.replace(form, MASK.encode())
    if b"authorization" in data.lower():
        data = re.sub(_AUTHORIZATION, rb"\1" + MASK.encode(), data)
    return data


def mask(text: str) -> str:
    """The text without secrets, and without lone surrogates, which no file can hold."""
    return mask_bytes(_encode(text)).decode("utf-8", "replace") if text else text


def mask_elided(text: str) -> str:
    """Also mask the two ends that remain of a secret which was shortened with "...", as pytest does."""
    text = mask(text)
    for value in _values.copy() if "..." in text else ():
        for length in range(min(len(value), 240), 3, -1):
            text = text.replace(f"{value[:length]}...", f"{MASK}...").replace(
                f"...{value[-length:]}", f"...{MASK}"
            )
    return text


def mask_data(data: Any) -> Any:
    """A copy of JSON-like data with every string masked."""
    if isinstance(data, str):
        return mask(data)
    if isinstance(data, list | tuple):
        return [mask_data(item) for item in data]
    if isinstance(data, Mapping):
        return {
            mask_data(key): MASK if _is_authorization(key, value) else mask_data(value)
            for key, value in data.items()
        }
    return data


def _is_authorization(key: object, value: object) -> bool:
    return isinstance(key, str) and isinstance(value, str) and key.lower().endswith("authorization")


class StreamMasker:
    """Masks a stream whose reads may split a secret, by holding back the unfinished line."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        data = self._held + chunk
        cut = data.rfind(b"\n") + 1
        longest = max(map(len, _known_forms()), default=0)
        if len(data) - cut <= _LONGEST_HELD_LINE + longest:
            self._held = data[cut:]
            return mask_bytes(data[:cut])
        # Masking twice is harmless, so the end of an endless line is masked again with what follows it.
        data = mask_bytes(data)
        cut = max(0, len(data) - longest - 256)
        self._held = data[cut:]
        return data[:cut]

    def flush(self) -> bytes:
        data, self._held = self._held, b""
        return mask_bytes(data)

    def peek(self) -> bytes:
        return mask_bytes(self._held)


add_from(os.environ)
