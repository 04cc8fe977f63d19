"""The record of the `cli.run` calls of passing tests, which feeds the coverage table."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from tiercel.core.files import write_atomically
from tiercel.core.formats import is_readable
from tiercel.project.evidence import STORE, open_store

_FILE = "cli-calls.json"
_FORMAT = 1


class Recorded(Struct, frozen=True, omit_defaults=True):
    """One `cli.run` call of a passing test."""

    program: str
    words: tuple[str, ...]
    exit_code: int
    live: bool = False
    journey: bool = False


class _Stored(Struct, frozen=True):
    format: int
    tests: dict[str, list[Recorded]]
    """By "path::name", with the path relative to the project."""


def _read(root: Path) -> dict[str, list[Recorded]]:
    """Only the tests that still exist."""
    try:
        stored = msgspec.json.decode((root / STORE / _FILE).read_bytes(), type=_Stored)
    except (OSError, msgspec.DecodeError):  # the next test run writes it again
        return {}

    @cache
    def source(path: str) -> bytes:
        return (root / path).read_bytes() if (root / path).is_file() else b""

    def exists(test: str) -> bool:
        path, _, name = test.partition("::")
        return f"def {name.partition('[')[0].rpartition('::')[2]}(".encode() in source(path)

    tests = stored.tests if is_readable(stored.format, _FORMAT) else {}
    return {test: calls for test, calls in tests.items() if exists(test)}


def recorded_calls(root: Path, program: str) -> list[Recorded]:
    """The calls of this program that passing tests made."""
    return [call for calls in _read(root).values() for call in calls if call.program == program]


def save_calls(root: Path, tests: Mapping[str, Sequence[Recorded]]) -> None:
    """Replace what these tests recorded before. Several pytest workers may do so at once."""
    if not tests:
        return
    from filelock import FileLock

    store = open_store(root)
    with FileLock(store / f"{_FILE}.lock"):
        merged = {test: list(calls) for test, calls in {**_read(root), **tests}.items() if calls}
        write_atomically(store / _FILE, msgspec.json.encode(_Stored(_FORMAT, merged)))
