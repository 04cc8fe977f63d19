"""A layer's verdict, from how its command ended and what its results say. No I/O."""

from collections.abc import Sequence

from msgspec import structs

from tiercel.core.verdicts import Check, LayerResult, Verdict, count, judge
from tiercel.process.supervised import Exit
from tiercel.project.shards import Share
from tiercel.runner.fields import NESTED, QUARANTINED, STOPPED_EARLY
from tiercel.runner.results import Reading

_PYTEST_FOUND_NOTHING = 5


def judge_command(
    name: str,
    ended: Exit,
    reading: Reading | None,
    output: str,
    service_checks: Sequence[Check] = (),
    halted: tuple[Verdict, str] | None = None,
    share: Share | None = None,
    doubt: str = "",
) -> LayerResult:
    """Decide a layer's verdict. `halted` says why Tiercel stopped the command, if it did.

    `doubt` says why even good results do not pass.
    """
    verdict, reason = halted or _judge(ended, reading, output)
    if share and not halted and reading and _is_idle(share, ended, reading):
        verdict, reason = Verdict.SKIPPED, f"nothing to prove in this shard, of {count(share.total, 'test')}"
    if doubt and verdict in (Verdict.PASSED, Verdict.SKIPPED):
        verdict, reason = Verdict.UNPROVEN, doubt
    blocking = [check for check in service_checks if not check.advisory]
    if blocking and verdict is not Verdict.FAILED:
        verdict, reason = blocking[0].verdict, blocking[0].message.partition("\n")[0]
    checks = (*(reading.checks if reading else ()), *service_checks)
    result = LayerResult(
        name,
        verdict,
        reason,
        checks,
        output="" if verdict is Verdict.PASSED else output,
        extra=NESTED.entry(reading.nested) if reading and reading.nested else None,
    )
    stopped = reading and reading.checks and (reading.problem or reading.stopped)
    return STOPPED_EARLY.added(result, stopped) if stopped else result


def judge_tests(checks: Sequence[Check], noun: str = "test") -> tuple[Verdict, str]:
    """As `judge`, but failures in quarantine are no evidence: some other test must have run."""
    verdict, reason = judge(checks, noun)
    if verdict is Verdict.PASSED and all(
        one.verdict is Verdict.SKIPPED or QUARANTINED.of(one) for one in checks
    ):
        return Verdict.UNPROVEN, f"every {noun} that ran failed in quarantine"
    return verdict, reason


def _is_idle(share: Share, ended: Exit, reading: Reading) -> bool:
    """This shard got no test that runs, while others got some."""
    all_skipped = all(check.verdict is Verdict.SKIPPED or check.advisory for check in reading.checks)
    clean = ended.code in (0, _PYTEST_FOUND_NOTHING) and not reading.problem
    has_others = len(share.tests) < share.total
    return clean and all_skipped and has_others and judge_tests(reading.checks)[0] is not Verdict.PASSED


def without_its_host(result: LayerResult, cause: str) -> LayerResult:
    """A test that failed while a host was out of reach has shown nothing about the product."""
    checks = [
        structs.replace(check, verdict=Verdict.UNPROVEN) if check.verdict is Verdict.FAILED else check
        for check in result.checks
    ]
    return structs.replace(result, verdict=Verdict.UNPROVEN, reason=cause, checks=tuple(checks))


def _judge(ended: Exit, reading: Reading | None, output: str) -> tuple[Verdict, str]:
    if reading and reading.found:
        return _judge_results(ended, reading)
    if ended.is_command_not_found(output):
        return Verdict.UNPROVEN, "command not found"
    if reading is None:
        return Verdict.FAILED if ended.code else Verdict.PASSED, str(ended)
    lack = f"its results cannot be read: {reading.problem}" if reading.problem else "it left no results"
    return Verdict.FAILED if ended.code else Verdict.UNPROVEN, f"{ended}, and {lack}"


def _judge_results(ended: Exit, reading: Reading) -> tuple[Verdict, str]:
    verdict, reason = judge_tests(reading.checks, "check" if reading.verdict else "test")
    if verdict is Verdict.FAILED:
        return verdict, reason if ended.code else f"{reason}, although it exited 0"
    if reading.problem:
        return Verdict.FAILED if ended.code else Verdict.UNPROVEN, f"{ended}, and {reading.problem}"
    if reading.verdict in (Verdict.FAILED, Verdict.UNPROVEN):
        return reading.verdict, reading.reason or reason
    # Many runners exit with an error when nothing ran, and ours does for an unproven check.
    doubt = next(
        (one for one in reading.checks if one.verdict is Verdict.UNPROVEN and not one.advisory), None
    )
    if ended.code < 0 or (ended.code and reading.checks and not doubt):
        return Verdict.FAILED, f"{ended}, although no test failed"
    cause = doubt.message.partition("\n")[0] if doubt else ""
    return verdict, f"{reason}: {cause}" if cause else reason
