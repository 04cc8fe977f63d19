"""Turns pytest's reports into verdicts, in the process that ran the test."""

from collections.abc import Generator
from functools import partial

import msgspec
import pytest

from tiercel.core.errors import TiercelError
from tiercel.core.fields import FAILED_ATTEMPTS
from tiercel.core.files import shown
from tiercel.core.passwords import mask
from tiercel.core.text import shorten
from tiercel.core.verdicts import Check, Verdict
from tiercel.plugin import _compat, engines, service_logs
from tiercel.plugin.hooks.masking import mask_report
from tiercel.plugin.project import Attempt, project, record
from tiercel.project.running import RunningTest

CHECKS = "tiercel_checks"
"""The attribute of a teardown report that carries the test's checks, also from an xdist worker."""

_SEVERITY = (Verdict.PASSED, Verdict.SKIPPED, Verdict.UNPROVEN, Verdict.FAILED)
_LONGEST_SECTION = 4000
_LONGEST_MESSAGE = 20_000
_MOST_TRACES = 5
_running: list[Attempt] = []


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    """The innermost wrapper, so the attempt has begun."""
    RunningTest.now = RunningTest(record(item).evidence, str(item.path))
    _running[:] = [record(item)]
    RunningTest.now.engine = engines.of_test(item) or next(iter(engines.asked_for(item.config)), None)
    return (yield)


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
    error = call.excinfo.value if call.excinfo else None
    if is_shared := attempt.advisory and report.failed and _compat.is_shared_teardown(error):
        # A check of its own, which neither `advisory` nor the test's quarantine covers.
        name = f"{item.nodeid.partition('::')[0]}::teardown of a shared fixture"
        attempt.checks.append(
            Check(name, Verdict.FAILED, _failure_text(report, _compat.crash_message(report)))
        )
    is_own_failure = report.failed and not (is_shared and report.when == "teardown")
    if is_own_failure:
        _note_failure(item, attempt, report, error)
    elif report.skipped and not is_subtest:
        _note(attempt, Verdict.SKIPPED, _skip_reason(report))
    elif report.when == "call" and not is_subtest and _skipped_every_subtest(attempt):
        _note(attempt, Verdict.SKIPPED, f"every subtest was skipped: {attempt.subtest_skips[0]}")
    if (stub := project(item.config).stub) and report.when != "teardown":
        from tiercel.runner.fields import USED_STUB

        attempt.extra |= USED_STUB.entry(stub.uses() > attempt.stub_uses)
    if attempt.advisory and is_own_failure:
        report.outcome = "skipped"
        setattr(report, _compat.XFAIL_REASON, f"advisory: {attempt.messages[-1].partition(chr(10))[0]}")
    if report.when == "teardown":
        RunningTest.now = None
        _conclude(item, attempt, report)
    mask_report(report)
    return report


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """Say which subtest failed. Its report has no name yet when it is made."""
    for attempt in _running:
        if attempt.is_in_its_body and attempt.messages and report.failed:
            headline, newline, rest = attempt.messages[-1].partition("\n")
            attempt.messages[-1] = f"{headline} (in {mask(report.head_line or '')}){newline}{rest}"


def _skipped_every_subtest(attempt: Attempt) -> bool:
    return bool(attempt.subtest_skips) and None not in attempt.subtest_skips


def _note(attempt: Attempt, verdict: Verdict, message: str) -> None:
    attempt.verdict = max(attempt.verdict, verdict, key=_SEVERITY.index)
    attempt.messages.append(shorten(mask(message), _LONGEST_MESSAGE, ""))


def _note_failure(
    item: pytest.Item, attempt: Attempt, report: pytest.TestReport, error: BaseException | None
) -> None:
    verdict, headline = Verdict.FAILED, _compat.crash_message(report)
    services = project(item.config).services_in_use
    if services and (lost := services.why_lost()):
        verdict, headline = Verdict.UNPROVEN, lost
    elif isinstance(error, TiercelError):
        verdict, headline = Verdict.UNPROVEN, ""
        report.longrepr = str(error)
    if report.when == "teardown":  # their fixtures have ended
        attempt.explainers.clear()
    is_another = error and report.when == "call" and len(attempt.messages) < _MOST_TRACES  # after a subtest
    if (running := RunningTest.now) and running.explain and (is_another or not attempt.failed):
        running.error = error
        attempt.explainers.insert(0, partial(running.explain, running))
    if explanation := "\n".join(filter(None, _explanations(item, attempt, report))):
        _compat.add_to_failure(report, "evidence", explanation)
    _note(attempt, verdict, _failure_text(report, headline))


def _failure_text(report: pytest.TestReport, headline: str) -> str:
    sections = [
        f"--- {title} ---\n{mask(text)[-_LONGEST_SECTION:].rstrip()}" for title, text in report.sections
    ]
    text = str(report.longrepr) if isinstance(report.longrepr, str) else report.longreprtext
    return "\n".join(filter(None, [headline, text, *sections]))


def _explanations(item: pytest.Item, attempt: Attempt, report: pytest.TestReport) -> Generator[str | None]:
    while attempt.explainers:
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
    if (expected := getattr(report, _compat.XFAIL_REASON, None)) is not None:
        return f"expected to fail: {expected}".removesuffix(": ")
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    return reason.removeprefix("Skipped: ")


def _conclude(item: pytest.Item, attempt: Attempt, report: pytest.TestReport) -> None:
    if attempt.failed:
        service_logs.keep_since(attempt.log_ends, project(item.config).services_in_use, attempt.evidence)
    if attempt.earlier:
        attempt.extra |= FAILED_ATTEMPTS.entry(attempt.earlier)
    earlier_files = [file for one in attempt.earlier for file in one.evidence]
    own = Check(
        item.nodeid,
        attempt.verdict,
        "\n\n".join(attempt.messages),
        attempt.advisory,
        tuple(dict.fromkeys(attempt.evidence.files + earlier_files)),
        attempt.seconds,
        attempt.gates,
        attempt.extra or None,
    )
    crashes = project(item.config).new_service_problems()
    others = attempt.checks + [msgspec.structs.replace(one, message=mask(one.message)) for one in crashes]
    blocking = [
        one for one in others if not one.advisory and one.verdict in (Verdict.FAILED, Verdict.UNPROVEN)
    ]
    if blocking and not report.failed:
        report.outcome = "failed"
        report.longrepr = "\n".join(f"{check.id}: {check.message}" for check in blocking)
        vars(report).pop(_compat.XFAIL_REASON, None)
    setattr(report, CHECKS, msgspec.to_builtins([check.masked() for check in (own, *others)]))
