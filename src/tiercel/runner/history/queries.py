"""What the history says: flaky tests, repeated errors, files that come before failures, what failed last."""

import json
import sqlite3
import time
from collections import Counter
from pathlib import Path

from msgspec import Struct

from tiercel.core.verdicts import Verdict
from tiercel.runner.history import store

_MOST_LISTED = 20
_RUNS_FOR_SUSPECTS = 5000


class FlakyTest(Struct, frozen=True):
    """A test whose verdict changed in `flips` of its `repeats` on the same inputs."""

    layer: str
    test: str
    flips: int
    repeats: int
    last_flip: float


class RepeatedError(Struct, frozen=True):
    """An error that was seen `count` times, in this many `tests`."""

    error: str
    count: int
    tests: int
    example: str
    began: float
    last: float
    changed: list[str]
    """The files that had changed when it was first seen."""


class Suspect(Struct, frozen=True):
    """A file whose changes are often followed by a new failure."""

    file: str
    broke: int
    """In how many of the runs after a change to it a test newly failed."""
    changes: int


class Trends(Struct, frozen=True):
    """What `tiercel flaky` reports, from this many runs of a layer."""

    runs: int = 0
    flaky: tuple[FlakyTest, ...] = ()
    errors: tuple[RepeatedError, ...] = ()
    suspects: tuple[Suspect, ...] = ()


def trends(root: Path, days: float | None = None) -> Trends:
    """Flaky tests, repeated errors and suspect files: of the last `days`, or of all time."""
    since = time.time() - days * 86400 if days else 0
    with store.reading(root / store.PATH) as database:
        if database is None:
            return Trends()
        (runs,) = database.execute("SELECT count(*) FROM layers WHERE started >= ?", [since]).fetchone()
        flaky = database.execute(
            """SELECT layer, name, flips, repeats, flipped FROM tests WHERE flips AND flipped >= ?
            ORDER BY 1.0 * flips / repeats DESC, layer, name""",
            [since],
        )
        tests = tuple(FlakyTest(*row) for row in flaky)
        return Trends(runs, tests, _errors(database, since), _suspects(database, since))


def _errors(database: sqlite3.Connection, since: float) -> tuple[RepeatedError, ...]:
    groups = database.execute(
        """SELECT signature, sum(count), count(*), max(last) FROM errors GROUP BY signature
        HAVING sum(count) > 1 AND max(last) >= ? ORDER BY 2 DESC LIMIT ?""",
        (since, _MOST_LISTED),
    )
    found = []
    for error, count, tests, last in groups.fetchall():
        example, began, changed = database.execute(
            """SELECT tests.name, began, changed FROM errors JOIN tests ON tests.id = test
            JOIN layers ON layers.id = first WHERE signature = ? ORDER BY began LIMIT 1""",
            [error],
        ).fetchone()
        found.append(RepeatedError(error, count, tests, example, began, last, json.loads(changed)))
    return tuple(found)


def _suspects(database: sqlite3.Connection, since: float) -> tuple[Suspect, ...]:
    changes: Counter[str] = Counter()
    broke: Counter[str] = Counter()
    rows = """SELECT changed, new_failures FROM layers WHERE started >= ? AND changed != '[]'
        ORDER BY id DESC LIMIT ?"""
    for changed, new_failures in database.execute(rows, (since, _RUNS_FOR_SUSPECTS)):
        changes.update(files := json.loads(changed))
        broke.update(files if new_failures else ())
    # Once is chance, and a file that changes all the time comes before everything.
    found = [Suspect(file, times, changes[file]) for file, times in broke.items() if times > 1]
    found = [one for one in found if one.broke / one.changes >= 1 / 3]
    return tuple(sorted(found, key=lambda one: (-(one.broke**2) / one.changes, one.file))[:_MOST_LISTED])


def failed_last(root: Path) -> dict[str, list[str]]:
    """For each layer, the tests whose last result, in or since its last whole run, was not good."""
    failed: dict[str, list[str]] = {}
    with store.reading(root / store.PATH) as database:
        rows = """SELECT layer, name FROM tests WHERE troubled AND seen >= (
            SELECT ifnull(max(started), 0) FROM layers
            WHERE layers.name = layer AND NOT partial AND verdict != 'skipped')"""
        for layer, test in database.execute(rows) if database else ():
            failed.setdefault(layer, []).append(test)
    return failed


def recent_verdicts(root: Path, layer: str, runs: int = 20) -> list[tuple[float, dict[str, Verdict]]]:
    """A layer's last runs, oldest first: when each began, and each test's verdict."""
    with store.reading(root / store.PATH) as database:
        if database is None:
            return []
        names = dict(database.execute("SELECT id, name FROM tests WHERE layer = ?", [layer]))
        latest = """SELECT id, started FROM layers WHERE name = ? AND verdict != 'skipped'
            ORDER BY started DESC LIMIT ?"""
        verdicts = {verdict.value: verdict for verdict in Verdict}
        rows = "SELECT test, verdict FROM results WHERE layer = ?"
        return [
            (started, {names[test]: verdicts[word] for test, word in database.execute(rows, [row])})
            for row, started in database.execute(latest, (layer, runs)).fetchall()[::-1]
        ]
