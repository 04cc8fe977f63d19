"""Every result goes into `history.db`, and every failure into `failures.jsonl`."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from tiercel.core.evidence import STORE
from tiercel.core.files import shown
from tiercel.core.verdicts import Check, LayerResult, Verdict
from tiercel.core.waiting import Deadline

FORMAT = 1
_LONGEST_MESSAGE = 4000
_MOST_CHANGED_FILES = 200
_TABLES = (
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, folder TEXT, started REAL NOT NULL, profile TEXT)",
    """CREATE TABLE layers (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, name TEXT NOT NULL,
        verdict TEXT NOT NULL, reason TEXT NOT NULL, seconds REAL NOT NULL, advisory INTEGER NOT NULL,
        partial INTEGER NOT NULL, inputs TEXT, changed TEXT NOT NULL)""",
    """CREATE TABLE tests (
        id INTEGER PRIMARY KEY, layer TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (layer, name))""",
    """CREATE TABLE results (
        layer INTEGER NOT NULL REFERENCES layers, test INTEGER NOT NULL REFERENCES tests,
        verdict TEXT NOT NULL, seconds REAL NOT NULL, advisory INTEGER NOT NULL, message TEXT, extra TEXT)""",
)


class History:
    """Writes one run. Each layer is one transaction, so a kill or a second run cannot corrupt it."""

    def __init__(self, root: Path, folder: str, started: float, profile: str | None) -> None:
        self._store = root / STORE
        self._run = (folder, started, profile)
        self._run_id: int | None = None
        self._connection: sqlite3.Connection | None = None

    def add(self, result: LayerResult, inputs: str | None, changed: Sequence[str], partial: bool) -> str:
        """Empty, or why the result is not in the history. That never changes a verdict."""
        _log_failures(self._store / "failures.jsonl", result, self._run[0])
        try:
            self._insert(result, inputs, changed, partial)
        except sqlite3.Error as error:
            path = shown(self._store / "history.db")
            return f"not recorded in {path}: {error}. To start a new history, move that file away."
        return ""

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        if self._connection is None:
            self._connection = _connect(self._store / "history.db")
        with self._connection as database:
            database.execute("BEGIN IMMEDIATE")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise sqlite3.DatabaseError(f"its format {version} needs a newer Tiercel")
            for statement in (*_TABLES, f"PRAGMA user_version = {FORMAT}") if version == 0 else ():
                database.execute(statement)
            yield database

    def _insert(self, result: LayerResult, inputs: str | None, changed: Sequence[str], partial: bool) -> None:
        with self._transaction() as database:
            run = (
                self._run_id
                or database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", self._run).lastrowid
            )
            facts = (run, result.name, result.verdict.value, result.reason, result.seconds, result.advisory)
            layer = database.execute(
                "INSERT INTO layers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*facts, partial, inputs, json.dumps(changed[:_MOST_CHANGED_FILES])),
            ).lastrowid
            database.executemany(
                "INSERT OR IGNORE INTO tests VALUES (NULL, ?, ?)",
                ((result.name, check.id) for check in result.checks),
            )
            database.executemany(
                "INSERT INTO results SELECT ?, id, ?, ?, ?, ?, ? FROM tests WHERE layer = ? AND name = ?",
                ((layer, *_columns(check), result.name, check.id) for check in result.checks),
            )
        self._run_id = run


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


def _columns(check: Check) -> tuple[object, ...]:
    extra = json.dumps(check.extra) if check.extra else None
    return check.verdict.value, check.seconds, check.advisory, check.message[:_LONGEST_MESSAGE] or None, extra


def _log_failures(path: Path, result: LayerResult, run: str) -> None:
    failures = [check for check in result.checks if check.verdict is Verdict.FAILED]
    if result.verdict is Verdict.FAILED and all(check.advisory for check in failures):
        message = f"{result.reason}\n{result.output[-_LONGEST_MESSAGE // 2 :]}".strip()
        failures.append(Check(result.name, Verdict.FAILED, message))
    if not failures:
        return
    shared = {
        "format": FORMAT,
        "ts": datetime.now(UTC).isoformat(timespec="seconds"),
        "run": run,
        "group": result.name,
    }
    # Unbuffered, and one write for each line, so that the lines of two runs never mix.
    with path.open("ab+", buffering=0) as file:
        if file.seek(0, os.SEEK_END) and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n":
            file.write(b"\n")  # a full disk cut the last line
        for check in failures:
            entry = {"test": check.id, "error": check.message[:_LONGEST_MESSAGE] or "failed"}
            line = json.dumps(
                {**shared, **entry, "advisory": check.advisory or result.advisory}, ensure_ascii=False
            )
            file.write(f"{line}\n".encode())
