"""The report of `jest --json`. Jest writes no other format without a further package."""

import os
from typing import Literal

import msgspec
from msgspec import Struct

from tiercel.core.fields import FLAKY
from tiercel.core.verdicts import Check, Verdict
from tiercel.runner.results.collector import LONGEST_GROUP, Collector, Unreadable, outside_tests, to_seconds
from tiercel.runner.results.json_stream import JsonStream
from tiercel.runner.results.source import Source

_START = r'\{\s{0,200}"numFailedTestSuites"|"assertionResults"\s{0,200}:'
"""The second is met only in a report that has lost its start, which is then an error."""
_TOTALS = ("numFailedTestSuites", "numTotalTestSuites", "wasInterrupted", "openHandles")
"""Only jest itself writes the last: for vitest, which has this format too, a suite is not a file."""
_VERDICTS = {"passed": Verdict.PASSED, "failed": Verdict.FAILED}


class _Test(Struct, frozen=True, rename="camel"):
    full_name: str
    status: Literal["passed", "failed", "skipped", "pending", "todo", "disabled", "focused"]
    failure_messages: tuple[str, ...] | None = None
    duration: float | None = None
    invocations: int = 1


def read(source: Source, collector: Collector) -> None:
    """Add a check for each test, and for each file that failed outside its tests."""
    stream = JsonStream(source)
    while stream.skip_to(_START, (b'"numFailedTestSuites"', b'"assertionResults"')):
        collector.found = True
        try:
            _read_report(stream, collector)
        except (ValueError, msgspec.ValidationError) as error:
            raise Unreadable(f"jest's report cannot be read: {error}") from None


def _read_report(stream: JsonStream, collector: Collector) -> None:
    first, files, fields = len(collector.checks), 0, {}
    for key in stream.members():
        if key == "testResults":
            for _ in stream.items():
                files += 1
                _read_file(stream, collector)
        elif key == "coverageMap" and stream.peek() == "{":  # as one value, it would pass the limit
            for _ in stream.members():
                stream.value()
        elif (value := stream.value()) is not None and key in _TOTALS:
            fields[key] = value
    total = fields.get("numTotalTestSuites")
    if isinstance(total, int) and files < total and "openHandles" in fields:
        collector.stopped = f"jest stopped after {files} of {total} files"
    if fields.get("wasInterrupted"):
        collector.reject("jest was interrupted")
    elif fields.get("numFailedTestSuites") and not collector.has_failure(first):
        collector.reject("jest's report counts a file as failed, but shows none that did")


def _read_file(stream: JsonStream, collector: Collector) -> None:
    first, fields = len(collector.checks), {}
    for key in stream.members():
        if key == "assertionResults":
            for _ in stream.items():
                collector.add(_check(msgspec.convert(stream.value(), _Test), collector))
        elif (value := stream.value()) and key in ("name", "status", "message"):
            fields[key] = str(value)
    # The path is absolute, and ids must be the same on every machine.
    name = os.path.basename(fields.get("name", "(file)"))
    collector.regroup(first, name)
    collector.files.add(fields.get("name", "")[-LONGEST_GROUP:] if collector.checks[first:] else "")
    if fields.get("status") == "failed" and not collector.has_failure(first):
        collector.add(
            outside_tests(Check(name, Verdict.FAILED, collector.message(fields.get("message", ""))))
        )
    elif "Test suite failed to run" in fields.get("message", ""):  # as when afterAll throws
        collector.stopped = f"{name} also failed outside its tests"


def _check(test: _Test, collector: Collector) -> Check:
    verdict = _VERDICTS.get(test.status, Verdict.SKIPPED)
    said = (test.status,) if verdict is Verdict.SKIPPED else test.failure_messages or ()
    return Check(
        test.full_name or "(unnamed)",
        verdict,
        collector.message(*said),
        seconds=to_seconds(test.duration) / 1000,
        extra=FLAKY.entry(True) if verdict is Verdict.PASSED and test.invocations > 1 else None,
    )
