"""A stress run as checks and as text."""

from typing import Any

from tiercel.config.stress import Stress
from tiercel.core.verdicts import Check, Verdict, count
from tiercel.core.waiting import parse_duration
from tiercel.stress.statistics import Statistics


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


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
