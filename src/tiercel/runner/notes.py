"""Notes that do not change a verdict: expired quarantines, flaky tests and pass rates."""

from collections.abc import Iterator, Sequence

from tiercel.config import Config
from tiercel.core.fields import FLAKY
from tiercel.core.verdicts import Check, Verdict
from tiercel.runner.fields import TRIALS

_MOST_NAMED = 10


def notes_on_tests(config: Config, checks: Sequence[Check]) -> Iterator[str]:
    """The lines to print under a layer's row."""
    for entry in config.quarantine:
        if entry.ended and any(entry.covers(check.id) for check in checks):
            yield f"the quarantine of {entry.test} ended on {entry.until}"
    lines = []
    for check in checks:
        if check.extra and check.verdict is Verdict.PASSED:
            if FLAKY.of(check):
                lines.append(f"flaky, and passed only on a retry: {check.id}")
            if TRIALS.of(check):
                lines.append(f"{check.id}: {check.message.partition(chr(10))[0]}")
    yield from lines[:_MOST_NAMED]
    if lines[_MOST_NAMED:]:
        yield f"and {len(lines) - _MOST_NAMED} more; --json lists them all"
