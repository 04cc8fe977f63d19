"""The passwords that tests have typed, which stay out of pytest's failures and of stored logs.

They are not masked like secrets, at once: a test may check that a service does not log one.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from tiercel.core import secrets

if TYPE_CHECKING:
    from tiercel.core.masking.index import Index

_SHORTEST = 6
_SHORTEST_INSIDE_A_WORD, _SHORTEST_UNQUOTED = 8, 4

typed: set[str] = set()
listeners: dict[str, Callable[[str], object]] = {}
"""Each hears of a new one at once."""
of_running_tests: WeakValueDictionary[int, set[str]] = WeakValueDictionary()


def add(password: str) -> None:
    """A short one would hide more of other tests' output than it protects."""
    if password not in typed and len(password.strip()) >= _SHORTEST and _is_private(password):
        typed.add(password)
        _index().learn([password], in_names=False)
        for listener in listeners.values():
            listener(password)


def _is_private(password: str) -> bool:
    """A stock one, such as "admin", is as likely to be a user's name."""
    from tiercel.core.masking.words import is_stock

    return bool(password.strip()) and not is_stock(password)


def _stands_out(password: str, neighbour: bytes) -> bool:
    if len(password) < _SHORTEST_UNQUOTED:
        return neighbour in b"\"'"
    return len(password) >= _SHORTEST_INSIDE_A_WORD or not neighbour.isalnum()


def without(text: str, known: Iterable[str]) -> str:
    """The text with these passwords masked. A short one must be a whole word, and a tiny one in quotes."""
    from tiercel.core.masking.escapes import EscapedForms, encode

    for password in sorted(filter(str.strip, known), key=len, reverse=True):
        data = encode(text)
        for start, end in reversed([*EscapedForms(password).find(data)]):
            if _stands_out(password, data[start - 1 : start]) and _stands_out(password, data[end : end + 1]):
                data = data[:start] + secrets.MASK.encode() + data[end:]
        text = data.decode(errors="replace")
    return text


def mask(text: str) -> str:
    """The text without secrets or typed passwords. A short one is masked only while its test runs."""
    text = secrets.mask(text)
    if short := set[str]().union(*of_running_tests.values()) - typed:
        text = without(text, filter(_is_private, short))
    return secrets.without(text, _index()) if typed else text


def blanked(data: bytes) -> bytes:
    """With a star for each byte of a typed password."""
    found = bytearray(data)
    for start, end in _index().every_trace(data) if typed else ():
        found[start:end] = b"*" * (end - start)
    return bytes(found)


def blank_out(logs: Iterable[Path]) -> None:
    """Overwrite them in place, since another process may still be appending."""
    for log in logs if typed else ():
        with suppress(OSError), log.open("r+b") as file:
            if (clean := blanked(data := file.read())) != data:
                file.seek(0)
                file.write(clean)


@cache
def _index() -> "Index":
    from tiercel.core.masking.index import Index

    return Index()
