"""Finds a failure in a log: Tiercel's own, or any in JSON Lines."""

from pathlib import Path
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.core.files import shown
from tiercel.evals.json_lines import read_lines

_OUR_KEYS = {"format", "run", "group", "test", "error"}


def is_ours(entry: dict[str, Any]) -> bool:
    return entry.keys() >= _OUR_KEYS


def find_failure(log: Path, wanted: str, line: int | None) -> dict[str, Any]:
    """The last entry that fits. `wanted` is part of a test's id or, in a foreign log, of any field."""
    if not log.exists():
        raise UsageError(f'{shown(log)}: there is no such log. "tiercel run" logs each failure.')
    entries = [
        entry
        for number, entry in read_lines(log, skip_broken=True)
        if line in (None, number) and wanted in str(entry["test"] if is_ours(entry) else entry)
    ]
    if not entries:
        narrowed = (f' with "{wanted}"' if wanted else "") + (f" on line {line}" if line is not None else "")
        raise UsageError(f"{shown(log)}: has no failure{narrowed}. Each line must be one JSON object.")
    exact = [entry for entry in entries if f"::{entry.get('test')}".endswith(f"::{wanted}")]
    blocking = [entry for entry in entries if not entry.get("advisory")]
    return (exact or blocking or entries)[-1]
