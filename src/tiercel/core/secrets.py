"""Masks secrets before text reaches the disk or the screen.

The set is process-wide on purpose: a value that is secret to one part is secret to all.
"""

import os
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tiercel.core.spellings import Spellings, encode

MASK = "***"
INHERITED = "TIERCEL_SECRET_NAMES"
"""Names the variables that hold secrets, for a Tiercel process started by another."""

_SECRET_NAME = re.compile(r"(?:(?<!MON|HOT|VAL)(?<!PORT)KEY|TOKEN|SECRET|PASSWORD|PASSWD)S?(?![A-Z])")
_SHORTEST_GUESSED = 8
# The value must look like a credential, or prose and a Rust path such as `authorization::tests` would go too.
_AUTHORIZATION = rb"""(?ix)
    ( authorization (?:\\?["'])? [ \t]* [:=,] [ \t]* (?:b?\\?["'])? )
    (?: (?:digest\ |oauth\ |aws4-) [^\r\n]+
      | (?:(?:bearer|basic|token|bot|negotiate|api-?key)\ +|\*\*\*) [^\s"'\\]+
      | (?:[a-z]+\ +)? (?=[^\s"'\\:]*\d) [\w.~+/=-]{8,} )"""
_LONGEST_HELD_LINE = 1 << 16

_values: frozenset[str] = frozenset()
_forms: tuple[Spellings, ...] = ()
"""The longest first, so that a secret that holds another goes whole."""
_adding = threading.Lock()


def add(value: str) -> None:
    global _values, _forms
    with _adding:
        if not value.strip() or value in _values:
            return
        # Streams are masked line by line, so each line of a key file is a secret of its own.
        lines = {line for line in map(str.strip, value.splitlines()) if len(line) >= _SHORTEST_GUESSED}
        added = map(Spellings, lines | {value.strip()})
        _forms = tuple(sorted((*_forms, *added), key=lambda form: -form.size))
        _values |= {value}


def add_from(environment: Mapping[str, str]) -> None:
    """Register the values of variables that are named like secrets."""
    inherited = set(environment.get(INHERITED, "").split(",")) - {""}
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


def mask_bytes(data: bytes) -> bytes:
    for form in _forms:
        data = form.replace(data, MASK.encode())
    if b"authorization" in data.lower():
        data = re.sub(_AUTHORIZATION, rb"\1" + MASK.encode(), data)
    return data


def mask(text: str) -> str:
    """The text without secrets, and without lone surrogates, which no file can hold."""
    return mask_bytes(encode(text)).decode("utf-8", "replace") if text else text


def mask_name(text: str) -> str:
    """Mask what identifies something from run to run, such as a test's id."""
    return mask(text)


def mask_elided(text: str) -> str:
    """Also mask the two ends that remain of a secret which was shortened with "...", as pytest does."""
    text = mask(text)
    for value in _values if "..." in text else ():
        for form in _as_python_shows(value):
            for length in range(min(len(form), 240), 3, -1) if form[:4] in text or form[-4:] in text else ():
                text = text.replace(f"{form[:length]}...", f"{MASK}...")
                text = text.replace(f"...{form[-length:]}", f"...{MASK}")
    return text


def _as_python_shows(value: str) -> set[str]:
    import json

    forms = {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
    shown = {text for form in forms for text in (repr(form)[1:-1], repr(encode(form))[2:-1])}
    return forms | shown | {text.replace("'", "\\'") for text in shown}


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
        longest = max((form.longest for form in _forms), default=0)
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


def mask_file(path: str) -> None:
    """Mask a text file where it lies. One with NUL bytes, such as an image, would be damaged, and stays."""
    import filecmp

    draft, masker = f"{path}.{os.urandom(4).hex()}", StreamMasker()
    try:
        with open(path, "rb") as source:
            if b"\0" in source.peek():
                return
            with open(draft, "wb") as masked:
                masked.writelines(map(masker.feed, iter(lambda: source.read(_LONGEST_HELD_LINE), b"")))
                masked.write(masker.flush())
        if not filecmp.cmp(path, draft, shallow=False):
            os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


add_from(os.environ)
