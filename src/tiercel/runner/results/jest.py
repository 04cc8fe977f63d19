"""The report of `jest --json`. Jest writes no other format without a further package."""

import os
from typing import Literal

import msgspec
from msgspec import Struct

from tiercel.core.verdicts import Check, Verdict
from tiercel.runner.results.findings import Findings, Unreadable
from tiercel.runner.results.json_stream import JsonStream
from tiercel.runner.results.source import Source

_START = r'\{\s{0,200}"numFailedTestSuites"'
_VERDICTS = {"passed": Verdict.PASSED, "failed": Verdict.FAILED}


class _Test(Struct, frozen=True, rename="camel"):
    full_name: str
    status: Literal["passed", "failed", "skipped", "pending", "todo", "disabled", "focused"]
    failure_messages: tuple[str, ...] | None = None
    duration: float | None = None
    invocations: int = 1


def read(source: Source, findings: Findings) -> None:
    stream = JsonStream(source)
    while stream.skip_to(_START, b'"numFailedTestSuites"'):
        findings.found = True
        try:
            for key in stream.members():
                if key == "testResults":
                    for _ in stream.items():
                        _read_file(stream, findings)
                elif stream.value() is True and key == "wasInterrupted":
                    findings.object("jest was interrupted")
        except (ValueError, msgspec.ValidationError) as error:
            raise Unreadable(f"jest's report cannot be read: {error}") from None


def _read_file(stream: JsonStream, findings: Findings) -> None:
    first, fields = len(findings.checks), {}
    for key in stream.members():
        if key == "assertionResults":
            for _ in stream.items():
                findings.add(_check(msgspec.convert(stream.value(), _Test), findings))
        elif (value := stream.value()) and key in ("name", "status", "message"):
            fields[key] = str(value)
    # The path is absolute, and ids must be the same on every machine.
    name = os.path.basename(fields.get("name", "(file)"))
    findings.regroup(first, name)
    explained = any(check.verdict is Verdict.FAILED for check in findings.checks[first:])
    if fields.get("status") == "failed" and not explained:
        findings.add(Check(name, Verdict.FAILED, findings.message(fields.get("message", ""))))


def _check(test: _Test, findings: Findings) -> Check:
    verdict = _VERDICTS.get(test.status, Verdict.SKIPPED)
    said = (test.status,) if verdict is Verdict.SKIPPED else test.failure_messages or ()
    return Check(
        test.full_name or "(unnamed)",
        verdict,
        findings.message(*said),
        seconds=(test.duration or 0) / 1000,
        extra={"flaky": True} if verdict is Verdict.PASSED and test.invocations > 1 else None,
    )
