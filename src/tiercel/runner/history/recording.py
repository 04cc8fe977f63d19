"""Records a run's results: all in the history, each failure in `failures.jsonl`, and the roster."""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from tiercel.core.errors import Unproven
from tiercel.core.verdicts import LayerResult, Verdict
from tiercel.project.evidence import STORE
from tiercel.runner.fields import PARTIAL
from tiercel.runner.history import roster
from tiercel.runner.history.store import LONGEST_MESSAGE, History, cases_of

FAILURES_FORMAT = 1


class Recorder:
    """Records the layers of one run as they finish."""

    def __init__(self, root: Path, run: str) -> None:
        self._root = root
        self._failures = root / STORE / "failures.jsonl"
        self._history = History(root)
        self._run = run

    def add(self, result: LayerResult) -> LayerResult:
        """The result, with a note if the history could not be written. That never changes a verdict."""
        dated = structs.replace(result, started=result.started or time.time())
        try:
            is_new = self._history.add(dated, self._run)
        except Unproven as error:
            is_new, result = True, result.noted(str(error))
        if is_new:
            self._log_failures(dated)
        if not PARTIAL.of(result):
            roster.remember(self._root, result)
        return result

    def close(self) -> None:
        """Close the history database."""
        self._history.close()

    def _log_failures(self, result: LayerResult) -> None:
        failures = [check for check in cases_of(result) if check.verdict is Verdict.FAILED]
        if not failures:
            return
        when = datetime.fromtimestamp(round(result.started, 3), UTC).isoformat(timespec="milliseconds")
        shared = {"format": FAILURES_FORMAT, "ts": when, "run": self._run, "group": result.name}
        # Unbuffered, and one write for each line, so that the lines of two runs never mix.
        with self._failures.open("ab+", buffering=0) as file:
            if file.seek(0, os.SEEK_END) and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n":
                file.write(b"\n")  # a full disk cut the last line
            for check in failures:
                error = check.message[:LONGEST_MESSAGE] or "failed"
                advisory = check.advisory or result.advisory
                entry = {**shared, "test": check.id, "error": error, "advisory": advisory}
                file.write(f"{json.dumps(entry, ensure_ascii=False)}\n".encode())
