"""Reads the pass rates and the fields of tests from the history."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from tiercel.core.verdicts import Check, Verdict
from tiercel.evals.statistics import Rate
from tiercel.runner.fields import TRIALS
from tiercel.runner.history import store

_RESULTS = """SELECT tests.layer, tests.name, extra FROM results
    JOIN tests ON tests.id = results.test JOIN layers ON layers.id = results.layer"""


def recorded_rates(root: Path) -> dict[tuple[str, str], list[Rate]]:
    """The statistics of each layer's tests, oldest first."""
    rates: dict[tuple[str, str], list[Rate]] = defaultdict(list)
    with store.reading(root / store.PATH) as database:
        query = f"{_RESULTS} WHERE instr(extra, ?) ORDER BY layers.started"
        for layer, test, extra in database.execute(query, [f'"{TRIALS.name}"']) if database else ():
            if rate := TRIALS.of(Check(test, Verdict.PASSED, extra=json.loads(extra))):
                rates[layer, test].append(rate)
    return dict(rates)


def recorded_fields(root: Path, run: str, layer: str, test: str) -> dict[str, Any]:
    """The JSON fields that a test's check had in one run."""
    with store.reading(root / store.PATH) as database:
        query = (
            f"{_RESULTS} WHERE layers.run = ? AND tests.layer = ? AND tests.name = ? ORDER BY started DESC"
        )
        row = database.execute(query, [run, layer, test]).fetchone() if database else None
    return json.loads(row[2]) if row and row[2] else {}
