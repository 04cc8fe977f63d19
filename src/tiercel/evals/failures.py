"""Finds a failure in a log: Tiercel's own, or any in JSON Lines."""

from pathlib import Path
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.core.files import shown
from tiercel.evals.json_lines import read_lines

_OUR_KEYS = {"format", "run", "group", "test", "error"}


def is_ours(entry: dict[str, Any]) -> bool:
    """Whether Tiercel wrote this log entry."""
    return entry.keys() >= _OUR_KEYS


def find_failure(log: Path, wanted: str, line: int | None, *, is_own: bool = False) -> dict[str, Any]:
    """The last matching entry, preferring an exact test name, and then a failure that is not advisory.

    `wanted` is part of a test's id or, in a foreign log, of any field. Our own log grows without limit,
    so only its end is read.
    """
    if not log.exists():
        raise UsageError(f'{shown(log)}: there is no such log. "tiercel run" logs each failure.')
    last: dict[tuple[bool, bool], dict[str, Any]] = {}
    for number, entry in read_lines(log, skip_broken=True, end_only=is_own and line is None):
        if line in (None, number) and _mentions(entry["test"] if is_ours(entry) else entry, wanted):
            is_exact = f"::{entry.get('test')}".endswith(f"::{wanted}")
            last[is_exact, is_exact or not entry.get("advisory")] = entry
    if not last:
        narrowed = (f' with "{wanted}"' if wanted else "") + (f" on line {line}" if line is not None else "")
        raise UsageError(f"{shown(log)}: has no failure{narrowed}. Each line must be one JSON object.")
    return last[max(last)]


def _mentions(value: Any, wanted: str) -> bool:
    if not wanted or not isinstance(value, dict | list):
        return wanted in str(value)
    return any(
        _mentions(item, wanted) for item in ([*value, *value.values()] if isinstance(value, dict) else value)
    )
