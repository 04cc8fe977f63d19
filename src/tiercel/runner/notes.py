"""What a run should say about tests that its verdict does not."""

from collections.abc import Iterator, Sequence

from tiercel.config import Config
from tiercel.core.verdicts import Check, Verdict

_MOST_NAMED = 10


def notes_on_tests(config: Config, checks: Sequence[Check]) -> Iterator[str]:
    for entry in config.quarantine:
        if entry.ended and any(entry.covers(check.id) for check in checks):
            yield f"the quarantine of {entry.test} ended on {entry.until}"
    lines = []
    for check in checks:
        if check.extra and check.verdict is Verdict.PASSED:
            if check.extra.get("flaky"):
                lines.append(f"flaky, and passed only on a retry: {check.id}")
            if "trials" in check.extra:
                lines.append(f"{check.id}: {check.message.partition(chr(10))[0]}")
    yield from lines[:_MOST_NAMED]
    if lines[_MOST_NAMED:]:
        yield f"and {len(lines) - _MOST_NAMED} more such; --json has them all"
