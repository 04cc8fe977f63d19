"""Reads other runs' results for the history: its databases, failure logs and JUnit files."""

import json
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import starmap
from pathlib import Path

from msgspec import Struct

from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, read_text, sha256_of, shown
from tiercel.core.validation import convert
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.runner.fields import CHANGED, INPUTS, PARTIAL
from tiercel.runner.history import store
from tiercel.runner.results import read_file

Entry = tuple[LayerResult, str]
"""A layer's run, and what tells it from all others if its name and start do not."""

_CHECKS = """SELECT name, verdict, ifnull(message, ''), advisory, seconds, ifnull(extra, 'null')
    FROM results JOIN tests ON id = test WHERE results.layer = ?"""
_LATEST_SECONDS = 1e11  # larger times are in milliseconds


def from_report(report: Report) -> Iterator[Entry]:
    """The layers of a JSON report that really ran, without cached ones."""
    return ((layer, "") for layer in report.layers if layer.started and not layer.cached)


def from_database(path: Path) -> Iterator[Entry]:
    """Every run in another `history.db`, oldest first."""
    with store.reading(path) as database:
        if database is None:
            raise UsageError(f"{shown(path)}: is not a Tiercel history database.")
        database.row_factory = sqlite3.Row
        for row in database.execute("SELECT * FROM layers ORDER BY started").fetchall():
            found = database.execute(_CHECKS, [row["id"]])
            result = LayerResult(
                row["name"],
                Verdict(row["verdict"]),
                row["reason"],
                tuple(starmap(_check_of, found)),
                row["seconds"],
                row["started"],
                advisory=bool(row["advisory"]),
            )
            result = CHANGED.added(PARTIAL.added(result, bool(row["partial"])), json.loads(row["changed"]))
            yield INPUTS.added(result, row["inputs"]), row["identity"]


def _check_of(name: str, verdict: str, message: str, advisory: int, seconds: float, extra: str) -> Check:
    return Check(name, Verdict(verdict), message, bool(advisory), seconds=seconds, extra=json.loads(extra))


def from_junit(path: Path, layer: str, inputs: str | None) -> Iterator[Entry]:
    """A JUnit file as one run of this layer, dated by the file."""
    reading = read_file("junit", path)
    if reading.problem or not reading.found:
        raise UsageError(f"{shown(path)}: {reading.problem or 'has no JUnit results'}.")
    result = LayerResult.of(
        layer, reading.checks, started=path.stat().st_mtime, extra=INPUTS.entry(inputs or "")
    )
    yield result, f"{layer} {inputs} {sha256_of(path)}"


class _Failure(Struct, frozen=True):
    group: str
    test: str
    ts: str | float
    error: str | None = None
    run: str | int | None = None
    format: int = 0


def from_failure_log(path: Path, notes: list[str]) -> Iterator[Entry]:
    """Failures alone cannot tell flaky from fixed, so they have no inputs, and count only as errors."""
    runs: dict[str, tuple[str, float, list[Check]]] = {}
    for number, line in enumerate(read_text(path, limit=512 * MIB).split("\n"), 1):
        where = f"{shown(path)}: line {number}"
        try:
            failure = convert(json.loads(line), _Failure, where) if line.strip() else None
        except (ValueError, RecursionError) as error:
            if not line.lstrip().startswith("{") or line.rstrip().endswith("}"):
                raise UsageError(f"{where} is not JSON: {error}. Write one object on each line.") from None
            notes.append(f"{where} was cut short, and is left out.")
            continue
        if failure:
            when = _seconds(failure.ts, where)
            # Our own lines have their run's start, and so are known again if the run is there already.
            identity = f"{failure.group} {when:.3f}" + ("" if failure.format else f" {failure.test}")
            check = Check(failure.test, Verdict.FAILED, failure.error or "")
            runs.setdefault(identity, (failure.group, when, []))[2].append(check)
    for identity, (group, when, checks) in runs.items():
        yield LayerResult.of(group, checks, started=when, extra=PARTIAL.entry(True)), identity


def _seconds(ts: str | float, where: str) -> float:
    try:
        if isinstance(ts, str) and not ts.replace(".", "", 1).isdecimal():
            moment = datetime.fromisoformat(ts.strip())
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        seconds = float(ts) / (1000 if float(ts) > _LATEST_SECONDS else 1)
        return datetime.fromtimestamp(seconds, UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f'{where} has the ts "{ts}". Write it as 2027-01-31T12:00:00Z, or as Unix time.'
        ) from None
