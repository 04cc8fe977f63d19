"""The figures of a stress run, and its errors grouped by cause, as checks and as text. No I/O."""

import math
import re
from array import array
from collections import Counter
from typing import Any

from msgspec import Struct

from tiercel.cli.result import Result
from tiercel.config.stress import Stress
from tiercel.core.secrets import mask
from tiercel.core.text import printable
from tiercel.core.verdicts import Check, Verdict, count
from tiercel.core.waiting import parse_duration

PERCENTILES = (50, 90, 95, 99, 100)
_MOST_CAUSES = 50
_TELLING = re.compile(r"error|fatal|panic|exception|fail|refused|denied", re.IGNORECASE)
_FAILED_STEP = re.compile(r"tiercel: .* failed with exit \d+")
"""Our own note on a shell line. What the step itself printed tells more."""
# What differs from one call to the next. An HTTP status does not: it is the cause.
_VARYING = re.compile(
    r"(?P<status>(?:http\S*|status|code|error)\W{1,3}[1-5]\d\d\b|\b[45]\d\d(?= (?-i:[A-Z])))"
    r"|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b(?=\w*\d)[\w-]+(?:\.\d+)*",
    re.IGNORECASE,
)


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


class Cause(Struct, frozen=True):
    """The failed calls with the same error."""

    text: str
    count: int
    replay: str
    """A shell line that makes its first call again."""
    output: str


def cause_of(result: Result, given: str) -> str:
    """A failed call's error, without what varies between calls. Empty for a call that succeeded."""
    if result.cut_short or not result.exit_code:
        return result.cut_short
    text = printable(mask((result.stderr.strip() or result.stdout)[-200_000:])[-20_000:])
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    lines = [line for line in lines if not _FAILED_STEP.match(line)] or lines[:1]
    line = next(filter(_TELLING.search, reversed(lines)), lines[-1] if lines else "")[:300]
    if given:
        line = re.sub(rf"(?<!\w){re.escape(mask(given))}(?!\w)", "{input}", line)
    line = _VARYING.sub(lambda found: found["status"] or "N", line)
    return f"{result.ending}: {line}" if line else str(result.ending)


class Statistics:
    """The timings and errors of the finished calls."""

    def __init__(self) -> None:
        self.seconds = array("d")
        """Of the calls that succeeded: a quick failure would flatter the percentiles."""
        self.failed = 0
        self.retries = 0
        self.leftovers = 0
        self._counts: Counter[str] = Counter()
        self._firsts: dict[str, tuple[str, str]] = {}

    @property
    def calls(self) -> int:
        """The number of finished calls."""
        return len(self.seconds) + self.failed

    def add_failure(self, cause: str, replay: str, output: str) -> None:
        """Count a failed call. The first of each cause is kept as its example."""
        if cause not in self._counts and len(self._counts) >= _MOST_CAUSES:
            cause = "other causes"
        self._firsts.setdefault(cause, (replay, output))
        self._counts[cause] += 1
        self.failed += 1

    def causes(self) -> list[Cause]:
        """The errors, most frequent first."""
        return [Cause(text, count, *self._firsts[text]) for text, count in self._counts.most_common()]

    def percentiles(self) -> dict[int, float]:
        """The percentiles by nearest rank, so that each is the time of a real call."""
        ordered = sorted(self.seconds)
        ranks = PERCENTILES if ordered else ()
        return {rank: ordered[math.ceil(rank * len(ordered) / 100) - 1] for rank in ranks}


def _rank(rank: int) -> str:
    return "max" if rank == 100 else f"p{rank}"


def progress(stats: Statistics, planned: int | None, seconds: float) -> str:
    """One line with the calls, failures and throughput so far."""
    done = f"{stats.calls} of {planned} calls" if planned else count(stats.calls, "call")
    return f"{done}, {stats.failed} failed, {stats.calls / max(seconds, 1e-9):.1f} a second, {seconds:.1f} s"


def as_text(stats: Statistics, planned: int | None, seconds: float) -> str:
    """The final report, for the terminal."""
    lines = [progress(stats, planned, seconds) + (f", {stats.retries} retried" if stats.retries else "")]
    if times := stats.percentiles():
        lines.append(
            "successful calls: " + ", ".join(f"{_rank(rank)} {_time(times[rank])}" for rank in times)
        )
    for cause in stats.causes():
        lines += ["", f"{cause.count} x {cause.text}{cause.output}", f"  replay: {cause.replay}"]
    return "\n".join(lines)


def checks(table: Stress, stats: Statistics, seconds: float) -> list[Check]:
    """Check the error rate, and the 95th percentile if it has a limit."""
    times, causes = stats.percentiles(), stats.causes()
    figures: dict[str, Any] = {
        "calls": stats.calls,
        "failed": stats.failed,
        "retries": stats.retries,
        "per_second": round(stats.calls / max(seconds, 1e-9), 3),
        "percentiles": {_rank(rank): round(value, 6) for rank, value in times.items()},
        "errors": [{"cause": one.text, "count": one.count, "replay": one.replay} for one in causes],
    }
    too_many = stats.failed * 100 > table.max_errors * stats.calls or not times
    verdict = Verdict.UNPROVEN if not stats.calls else Verdict.FAILED if too_many else Verdict.PASSED
    allowed = f"; {table.max_errors:g}% may" if table.max_errors else ""
    lines = [
        f"{stats.failed} of {count(stats.calls, 'call')} failed{allowed}.",
        *(f"{one.count} x {one.text}" for one in causes),
    ]
    found = [Check("errors", verdict, "\n".join(lines), seconds=seconds, extra=figures)]
    if table.max_p95 and times:
        limit = parse_duration(table.max_p95)
        verdict = Verdict.PASSED if times[95] <= limit else Verdict.FAILED
        found.append(Check("p95", verdict, f"p95 is {_time(times[95])}; the limit is {_time(limit)}."))
    return found
