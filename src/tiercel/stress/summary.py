"""A stress run as checks and as text."""

from typing import Any

from tiercel.config.stress import Stress
from tiercel.core.verdicts import Check, Verdict, count
from tiercel.core.waiting import parse_duration
from tiercel.stress.tally import Tally


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _rank(rank: int) -> str:
    return "max" if rank == 100 else f"p{rank}"


def progress(tally: Tally, planned: int | None, seconds: float) -> str:
    done = f"{tally.calls} of {planned} calls" if planned else count(tally.calls, "call")
    return f"{done}, {tally.failed} failed, {tally.calls / max(seconds, 1e-9):.1f} a second, {seconds:.1f} s"


def as_text(tally: Tally, planned: int | None, seconds: float) -> str:
    lines = [progress(tally, planned, seconds) + (f", {tally.retries} repeated" if tally.retries else "")]
    if times := tally.percentiles():
        lines.append(
            "successful calls: " + ", ".join(f"{_rank(rank)} {_time(times[rank])}" for rank in times)
        )
    for cause in tally.causes():
        lines += ["", f"{cause.count} x {cause.text}{cause.output}", f"  replay: {cause.replay}"]
    return "\n".join(lines)


def checks(table: Stress, tally: Tally, seconds: float) -> list[Check]:
    times, causes = tally.percentiles(), tally.causes()
    figures: dict[str, Any] = {
        "calls": tally.calls,
        "failed": tally.failed,
        "retries": tally.retries,
        "per_second": round(tally.calls / max(seconds, 1e-9), 3),
        "percentiles": {_rank(rank): round(value, 6) for rank, value in times.items()},
        "errors": [{"cause": one.text, "count": one.count, "replay": one.replay} for one in causes],
    }
    too_many = tally.failed * 100 > table.max_errors * tally.calls or not times
    verdict = Verdict.UNPROVEN if not tally.calls else Verdict.FAILED if too_many else Verdict.PASSED
    allowed = f"; {table.max_errors:g}% may" if table.max_errors else ""
    lines = [
        f"{tally.failed} of {count(tally.calls, 'call')} failed{allowed}.",
        *(f"{one.count} x {one.text}" for one in causes),
    ]
    found = [Check("errors", verdict, "\n".join(lines), seconds=seconds, extra=figures)]
    if table.max_p95 and times:
        limit = parse_duration(table.max_p95)
        verdict = Verdict.PASSED if times[95] <= limit else Verdict.FAILED
        found.append(Check("p95", verdict, f"p95 is {_time(times[95])}; the limit is {_time(limit)}."))
    return found
