"""Turns pytest's reports into verdicts, in the process that ran the test."""

from collections.abc import Generator

import msgspec
import pytest

from tiercel.config.stubs import USED
from tiercel.core.errors import TiercelError
from tiercel.core.files import shown
from tiercel.core.secrets import mask
from tiercel.core.verdicts import Check, Verdict
from tiercel.plugin.project import Record, project, record

CHECKS = "tiercel_checks"
"""The attribute of a teardown report that carries the test's checks, also from an xdist worker."""

_SEVERITY = (Verdict.PASSED, Verdict.SKIPPED, Verdict.UNPROVEN, Verdict.FAILED)
_LONGEST_SECTION = 4000
_LONGEST_MESSAGE = 20_000


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    attempt = record(item)
    for callback in attempt.before_call:
        callback()
    attempt.is_in_its_body = True
    try:
        yield
    finally:
        attempt.is_in_its_body = False
    for callback in attempt.after_call:
        callback()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    attempt = record(item)
    if is_subtest := attempt.is_in_its_body:  # nothing else reports from there
        attempt.subtest_skips.append(_skip_reason(report) if report.skipped else None)
    else:
        attempt.seconds += report.duration
    if report.failed:
        _note_failure(item, attempt, report, call.excinfo.value if call.excinfo else None)
    elif report.skipped and not is_subtest:
        _note(attempt, Verdict.SKIPPED, _skip_reason(report))
    elif (
        report.when == "call"
        and not is_subtest
        and attempt.subtest_skips
        and None not in attempt.subtest_skips
    ):
        _note(attempt, Verdict.SKIPPED, f"every subtest was skipped: {attempt.subtest_skips[0]}")
    advisory = attempt.advisory
    if (stub := project(item.config).stub) and report.when != "teardown":
        attempt.extra[USED] = stub.uses() > attempt.stub_uses
    if advisory and report.failed:
        report.outcome = "skipped"
        report.wasxfail = f"advisory: {attempt.messages[-1].partition(chr(10))[0]}"
    if report.when == "teardown":
        _conclude(item, attempt, report, advisory=advisory)
    _mask(report)
    return report


def _note(attempt: Record, verdict: Verdict, message: str) -> None:
    attempt.verdict = max(attempt.verdict, verdict, key=_SEVERITY.index)
    attempt.messages.append(mask(message)[:_LONGEST_MESSAGE])


def _note_failure(
    item: pytest.Item, attempt: Record, report: pytest.TestReport, error: BaseException | None
) -> None:
    verdict, headline = Verdict.FAILED, ""
    services = project(item.config).services_in_use
    if services and (lost := services.why_lost()):
        verdict, headline = Verdict.UNPROVEN, lost
    elif isinstance(error, TiercelError):
        verdict = Verdict.UNPROVEN
        report.longrepr = str(error)
    elif crash := getattr(report.longrepr, "reprcrash", None):
        headline = crash.message.partition("\n")[0]
    if explanation := "\n".join(filter(None, _explanations(item, attempt, report))):
        if add_section := getattr(report.longrepr, "addsection", None):
            add_section("evidence", explanation)
        else:
            report.longrepr = f"{report.longrepr}\n{explanation}"
    sections = [
        f"--- {title} ---\n{mask(text)[-_LONGEST_SECTION:].rstrip()}" for title, text in report.sections
    ]
    text = str(report.longrepr) if isinstance(report.longrepr, str) else report.longreprtext
    _note(attempt, verdict, "\n".join(filter(None, [headline, text, *sections])))


def _explanations(item: pytest.Item, attempt: Record, report: pytest.TestReport) -> Generator[str | None]:
    while attempt.explainers and report.when != "teardown":
        try:
            yield attempt.explainers.pop(0)()
        except Exception as error:  # the test's own failure matters more
            yield f"Some evidence could not be saved: {error}"
    services = project(item.config).services_in_use
    for service in services.running.values() if services else ():
        if service.address.log and service.address.log not in attempt.evidence.files:
            attempt.evidence.files.append(service.address.log)
            yield f'Log of service "{service.name}": {shown(service.address.log)}'


def _skip_reason(report: pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}".removesuffix(": ")
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    return reason.removeprefix("Skipped: ")


def _conclude(item: pytest.Item, attempt: Record, report: pytest.TestReport, *, advisory: bool) -> None:
    own = Check(
        item.nodeid,
        attempt.verdict,
        "\n\n".join(attempt.messages),
        advisory,
        tuple(attempt.evidence.files),
        attempt.seconds,
        attempt.gates,
        attempt.extra or None,
    )
    others = [msgspec.structs.replace(check, advisory=check.advisory or advisory) for check in attempt.checks]
    others += project(item.config).new_troubles()
    blocking = [
        check
        for check in others
        if not check.advisory and check.verdict in (Verdict.FAILED, Verdict.UNPROVEN)
    ]
    if blocking and not report.failed:
        report.outcome = "failed"
        report.longrepr = "\n".join(f"{check.id}: {check.message}" for check in blocking)
        vars(report).pop("wasxfail", None)
    setattr(report, CHECKS, msgspec.to_builtins([check.masked() for check in (own, *others)]))


def _mask(report: pytest.TestReport) -> None:
    report.sections = [(title, mask(text)) for title, text in report.sections]
    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], mask(report.longrepr[2]))
    elif report.longrepr and (masked := mask(text := str(report.longrepr))) != text:
        report.longrepr = masked
