"""Every result goes into `history.db`.

What `tiercel flaky` asks is summed up as results arrive, so that its answer does not slow as they pile up.
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from tiercel.core.errors import Unproven
from tiercel.core.fields import BLOCKED_BY, FLAKY
from tiercel.core.files import shown
from tiercel.core.formats import is_readable
from tiercel.core.verdicts import Check, LayerResult, Verdict
from tiercel.core.waiting import Deadline
from tiercel.project.evidence import STORE
from tiercel.runner.fields import CHANGED, INPUTS, PARTIAL

FORMAT = 1
PATH = Path(STORE, "history.db")
LONGEST_MESSAGE = 4000
_TABLES = (
    # `inputs` is a hash of all that it ran on, and `changed` a JSON list of files changed since its last run.
    """CREATE TABLE layers (
        id INTEGER PRIMARY KEY, identity TEXT NOT NULL UNIQUE, run TEXT, name TEXT NOT NULL,
        started REAL NOT NULL, seconds REAL NOT NULL, verdict TEXT NOT NULL, reason TEXT NOT NULL,
        advisory INTEGER NOT NULL, partial INTEGER NOT NULL, inputs TEXT, changed TEXT NOT NULL,
        new_failures INTEGER NOT NULL DEFAULT 0)""",
    "CREATE INDEX layers_by_name ON layers (name, started)",
    # `repeats` counts results on inputs that the test had met before, and `flips` those that differed.
    """CREATE TABLE tests (
        id INTEGER PRIMARY KEY, layer TEXT NOT NULL, name TEXT NOT NULL, seen REAL NOT NULL DEFAULT 0,
        troubled INTEGER NOT NULL DEFAULT 0, repeats INTEGER NOT NULL DEFAULT 0,
        flips INTEGER NOT NULL DEFAULT 0, flipped REAL NOT NULL DEFAULT 0, UNIQUE (layer, name))""",
    """CREATE TABLE results (
        layer INTEGER NOT NULL REFERENCES layers, test INTEGER NOT NULL REFERENCES tests,
        verdict TEXT NOT NULL, seconds REAL NOT NULL, advisory INTEGER NOT NULL, message TEXT, extra TEXT)""",
    "CREATE INDEX results_by_layer ON results (layer)",
    # The tests that last passed, and last failed, on these inputs, as JSON lists of ids.
    """CREATE TABLE outcomes (
        layer TEXT NOT NULL, inputs TEXT NOT NULL, passed TEXT NOT NULL, failed TEXT NOT NULL,
        PRIMARY KEY (layer, inputs))""",
    """CREATE TABLE errors (
        signature TEXT NOT NULL, test INTEGER NOT NULL REFERENCES tests, count INTEGER NOT NULL,
        began REAL NOT NULL, first INTEGER NOT NULL REFERENCES layers, last REAL NOT NULL,
        PRIMARY KEY (signature, test))""",
)
_VARYING = r"(?:/tmp|/var/folders)/[^\s'\"]+|0x[0-9a-f]+|\b[0-9a-f-]{8,}\b|\d+(?:\.\d+)?"


def signature(message: str) -> str:
    """An error's first line without what varies between runs: numbers, ids and temporary paths."""
    lines = [line.strip() for line in message[:2000].strip().splitlines()] or ["failed"]
    mere_heading = re.search(r"panicked at \S+$|^exit \d+$", lines[0]) and lines[1:]
    return re.sub(_VARYING, "#", lines[1 if mere_heading else 0])[:200]


def cases_of(result: LayerResult) -> Sequence[Check]:
    """Its checks, and the layer itself as a test where they do not tell its verdict."""
    told = any(check.verdict is result.verdict and not check.advisory for check in result.checks)
    if told or result.verdict is Verdict.SKIPPED or (result.checks and result.verdict is Verdict.PASSED):
        return result.checks
    message = f"{result.reason}\n{result.output[-LONGEST_MESSAGE // 2 :]}".strip()
    message = "" if result.verdict is Verdict.PASSED else message
    return (*result.checks, Check(result.name, result.verdict, message, seconds=result.seconds))


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection | None]:
    """Open a history to read it. None if there is none yet."""
    if not path.exists():
        yield None
        return
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database:
            yield database if _version(database) else None
    except sqlite3.Error as error:
        raise Unproven(f"{shown(path)}: cannot be read: {error}.") from None


def _version(database: sqlite3.Connection) -> int:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version and not is_readable(version, FORMAT):
        raise sqlite3.DatabaseError(f"its format {version} needs a newer Tiercel")
    return int(version)


class History:
    """Writes to the history. Each layer is one transaction, so a kill or a second run cannot corrupt it."""

    def __init__(self, root: Path) -> None:
        self._path = root / PATH
        self._connection: sqlite3.Connection | None = None

    def add(self, result: LayerResult, run: str | None, identity: str = "") -> bool:
        """Record one run of a layer. False if it was recorded already."""
        try:
            self._connection = self._connection or _connect(self._path)
            with self._connection as database:
                database.execute("BEGIN IMMEDIATE")
                for statement in () if _version(database) else (*_TABLES, f"PRAGMA user_version = {FORMAT}"):
                    database.execute(statement)
                return _insert(database, result, run, identity or f"{result.name} {result.started:.3f}")
        except sqlite3.Error as error:
            fix = "To start a new history, move that file away."
            raise Unproven(f"not recorded in {shown(self._path)}: {error}. {fix}") from None

    def close(self) -> None:
        """Close the database, if it was ever opened."""
        if self._connection:
            self._connection.close()


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=30, isolation_level=None)
    deadline = Deadline(30)
    for _ in deadline.attempts():
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # SQLite does not wait for this one lock by itself
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or deadline.expired:
                raise
    connection.execute("PRAGMA synchronous = NORMAL")
    return connection


def _insert(database: sqlite3.Connection, result: LayerResult, run: str | None, identity: str) -> bool:
    when = result.started
    outcome = (result.seconds, result.verdict.value, result.reason, result.advisory)
    selection = (bool(PARTIAL.of(result)), INPUTS.of(result) or None, json.dumps(CHANGED.of(result) or []))
    inserted = database.execute(
        "INSERT OR IGNORE INTO layers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        (identity, run, result.name, when, *outcome, *selection),
    )
    if not inserted.rowcount:
        return False
    layer = inserted.lastrowid
    cases = _with_ids(database, result)
    database.executemany(
        "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((layer, test, *_columns(check)) for test, check in cases),
    )
    troubled = database.execute("SELECT id FROM tests WHERE layer = ? AND troubled", [result.name])
    was_troubled = {test for (test,) in troubled}
    failures = [(test, check) for test, check in cases if check.verdict is Verdict.FAILED]
    new_failures = sum(test not in was_troubled for test, _ in failures)
    database.execute("UPDATE layers SET new_failures = ? WHERE id = ?", (new_failures, layer))
    database.executemany(
        "UPDATE tests SET seen = ?1, troubled = ?2 WHERE id = ?3 AND seen <= ?1",
        ((when, _troubled(check), test) for test, check in cases if _troubled(check) or test in was_troubled),
    )
    database.executemany(
        """INSERT INTO errors VALUES (?1, ?2, 1, ?3, ?4, ?3) ON CONFLICT (signature, test) DO UPDATE
        SET count = count + 1, first = CASE WHEN ?3 < began THEN ?4 ELSE first END,
        began = min(began, ?3), last = max(last, ?3)""",
        ((signature(check.message), test, when, layer) for test, check in failures),
    )
    _count_flips(database, result, cases)
    return True


def _with_ids(database: sqlite3.Connection, result: LayerResult) -> list[tuple[int, Check]]:
    checks = cases_of(result)
    ids = dict(database.execute("SELECT name, id FROM tests WHERE layer = ?", [result.name]))
    for name in dict.fromkeys(check.id for check in checks if check.id not in ids):
        ids[name] = database.execute(
            "INSERT INTO tests (layer, name) VALUES (?, ?)", (result.name, name)
        ).lastrowid
    return [(ids[check.id], check) for check in checks]


def _columns(check: Check) -> tuple[object, ...]:
    extra = json.dumps(check.extra) if check.extra else None
    return check.verdict.value, check.seconds, check.advisory, check.message[:LONGEST_MESSAGE] or None, extra


def _troubled(check: Check) -> bool:
    return check.verdict in (Verdict.FAILED, Verdict.UNPROVEN) or bool(BLOCKED_BY.of(check))


def _count_flips(
    database: sqlite3.Connection, result: LayerResult, cases: Sequence[tuple[int, Check]]
) -> None:
    key = (result.name, INPUTS.of(result))
    row = database.execute(
        "SELECT passed, failed FROM outcomes WHERE layer = ? AND inputs = ?", key
    ).fetchone()
    had_passed, had_failed = map(json.loads, row or ("[]", "[]"))
    last = dict.fromkeys(had_passed, True) | dict.fromkeys(had_failed, False)
    changes = []
    for test, check in cases:
        if check.verdict not in (Verdict.PASSED, Verdict.FAILED):
            continue
        passed = check.verdict is Verdict.PASSED
        retried = bool(FLAKY.of(check))  # it failed, and then passed, in one run
        if test in last or retried:
            flipped = retried or last[test] != passed
            changes.append((flipped, result.started if flipped else 0, test))
        last[test] = passed
    database.executemany(
        "UPDATE tests SET repeats = repeats + 1, flips = flips + ?, flipped = max(flipped, ?) WHERE id = ?",
        changes,
    )
    if key[1]:
        lists = (json.dumps([test for test in last if last[test] is side]) for side in (True, False))
        database.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?)", (*key, *lists))
