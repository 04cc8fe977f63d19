"""A layer's verdict, from how its command ended and what its results say. No I/O."""

from collections.abc import Sequence

from tiercel.core.platform import COMMAND_NOT_FOUND
from tiercel.core.process import Exit
from tiercel.core.verdicts import Check, LayerResult, Verdict, judge
from tiercel.runner.results import Reading


def judge_command(
    name: str,
    ended: Exit,
    reading: Reading | None,
    output: str,
    troubles: Sequence[Check] = (),
    halted: tuple[Verdict, str] | None = None,
) -> LayerResult:
    """`troubles` are the services' checks, and `halted` says why Tiercel stopped the command, if it did."""
    verdict, reason = halted or _judge(ended, reading, output)
    blocking = [check for check in troubles if check.verdict is Verdict.FAILED and not check.advisory]
    if blocking and verdict is not Verdict.FAILED:
        verdict, reason = Verdict.FAILED, blocking[0].message.partition("\n")[0]
    checks = (*(reading.checks if reading else ()), *troubles)
    return LayerResult(name, verdict, reason, checks, output="" if verdict is Verdict.PASSED else output)


def _judge(ended: Exit, reading: Reading | None, output: str) -> tuple[Verdict, str]:
    if reading and reading.found:
        return _judge_results(ended, reading)
    if ended.code == COMMAND_NOT_FOUND and "not found" in output.rpartition("\n")[2]:
        return Verdict.UNPROVEN, "command not found"
    if reading is None:
        return Verdict.FAILED if ended.code else Verdict.PASSED, str(ended)
    lack = f"its results cannot be read: {reading.problem}" if reading.problem else "it left no results"
    return Verdict.FAILED if ended.code else Verdict.UNPROVEN, f"{ended}, and {lack}"


def _judge_results(ended: Exit, reading: Reading) -> tuple[Verdict, str]:
    verdict, reason = judge(reading.checks, "check" if reading.verdict else "test")
    if verdict is Verdict.FAILED:
        return verdict, reason if ended.code else f"{reason}, although it exited 0"
    if reading.problem:
        return Verdict.FAILED if ended.code else Verdict.UNPROVEN, f"{ended}, and {reading.problem}"
    if reading.verdict in (Verdict.FAILED, Verdict.UNPROVEN):
        return reading.verdict, reading.reason or reason
    # Many runners exit with an error when nothing ran, and ours does for an unproven check.
    explained = not reading.checks or any(
        check.verdict is Verdict.UNPROVEN and not check.advisory for check in reading.checks
    )
    if ended.code < 0 or (ended.code and not explained):
        return Verdict.FAILED, f"{ended}, although no test failed"
    return verdict, reason
