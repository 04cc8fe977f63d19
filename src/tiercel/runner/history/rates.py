"""Reads the pass rates and the fields of tests from the history."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tiercel.runner.history import store

T = TypeVar("T")
FIELD = "trials"
_RESULTS = """SELECT tests.layer, tests.name, extra FROM results
    JOIN tests ON tests.id = results.test JOIN layers ON layers.id = results.layer"""


def recorded_rates(root: Path, kind: type[T]) -> dict[tuple[str, str], list[T]]:
    """The statistics of each layer's tests, oldest first."""
    rates: dict[tuple[str, str], list[T]] = defaultdict(list)
    with store.reading(root / store.PATH) as database:
        query = f"{_RESULTS} WHERE instr(extra, ?) ORDER BY layers.started"
        for layer, test, extra in database.execute(query, [f'"{FIELD}"']) if database else ():
            with suppress(msgspec.ValidationError):  # another tool's field of that name
                rates[layer, test].append(msgspec.convert(json.loads(extra).get(FIELD), kind))
    return {key: found for key, found in rates.items() if found}


def recorded_fields(root: Path, run: str, layer: str, test: str) -> dict[str, Any]:
    """The JSON fields that a test's check had in one run."""
    with store.reading(root / store.PATH) as database:
        query = (
            f"{_RESULTS} WHERE layers.run = ? AND tests.layer = ? AND tests.name = ? ORDER BY started DESC"
        )
        row = database.execute(query, [run, layer, test]).fetchone() if database else None
    return json.loads(row[2]) if row and row[2] else {}
