"""The passwords that tests have typed, which stay out of pytest's failures and of stored logs.

They are not masked like secrets, at once: a test may check that a service does not log one.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tiercel.core import secrets

if TYPE_CHECKING:
    from tiercel.core.masking.index import Index

_SHORTEST = 6

typed: set[str] = set()


def add(password: str) -> None:
    """A short or stock one, such as "admin", would hide more of a traceback than it protects."""
    from tiercel.core.masking.words import is_stock

    if password not in typed and len(password.strip()) >= _SHORTEST and not is_stock(password):
        typed.add(password)
        _index().learn([password], in_names=False)


def mask(text: str) -> str:
    """The text without secrets or typed passwords."""
    text = secrets.mask(text)
    return secrets.without(text, _index()) if typed else text


def blank_out(logs: Iterable[Path]) -> None:
    """Overwrite them in place, since another process may still be appending."""
    for log in logs if typed else ():
        with suppress(OSError), log.open("r+b") as file:
            for start, end in _index().every_trace(file.read()):
                file.seek(start)
                file.write(b"*" * (end - start))


@cache
def _index() -> "Index":
    from tiercel.core.masking.index import Index

    return Index()
