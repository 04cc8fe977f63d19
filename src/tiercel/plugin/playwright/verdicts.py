"""Gives each test its evidence, and makes it unproven if it used a Playwright call that we lack."""

from collections import Counter
from collections.abc import Generator

import pytest

from tiercel.core.errors import Unproven
from tiercel.core.verdicts import count
from tiercel.playwright.errors import MissingCall
from tiercel.playwright.run import RUN
from tiercel.plugin import _compat

__tracebackhide__ = True

_MISSING = "tiercel_missing_calls"
"""The attribute of a report that names them, also from an xdist worker."""
_DOUBTED = pytest.StashKey[dict[object, list[Unproven]]]()
"""What each live fixture caught during its setup. It concerns every test that shares the fixture."""


def pytest_configure(config: pytest.Config) -> None:
    from tiercel.plugin.project import project

    awake, config.stash[_DOUBTED] = project(config), {}
    RUN.config, RUN.evidence, RUN.services = awake.config, awake.evidence, lambda: awake.services


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[object], request: pytest.FixtureRequest
) -> Generator[None, object, object]:
    earlier = len(RUN.doubts)
    value = yield
    request.config.stash[_DOUBTED][fixturedef] = RUN.doubts[earlier:]
    return value


def pytest_fixture_post_finalizer(
    fixturedef: pytest.FixtureDef[object], request: pytest.FixtureRequest
) -> None:
    request.config.stash[_DOUBTED].pop(fixturedef, None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    from tiercel.plugin.project import record

    RUN.evidence = record(item).evidence
    used = [one for found in _compat.fixture_definitions(item).values() for one in found]
    RUN.doubts += [doubt for fixture in used for doubt in item.config.stash[_DOUBTED].get(fixture, ())]
    return (yield from _judged())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    return (yield from _judged())


pytest_runtest_teardown = pytest_runtest_call


def _judged() -> Generator[None, None, None]:
    """A test that catches the error of a missing call, or skips because of it, has still shown nothing."""
    try:
        yield
    except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
        if not (RUN.doubts or RUN.soft_failures):
            raise
        failures: list[BaseException] = [*RUN.soft_failures, error]
    else:
        failures = [*RUN.soft_failures]
    RUN.soft_failures.clear()
    if RUN.doubts:
        raise RUN.doubts[0]
    if failures:
        raise BaseExceptionGroup("Soft assertions failed", failures) if failures[1:] else failures[0]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    call: pytest.CallInfo[None],
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    errors = [*RUN.doubts, call.excinfo and call.excinfo.value]  # a shared fixture's error is raised again
    RUN.doubts.clear()
    if calls := sorted({error.call for error in errors if isinstance(error, MissingCall)}):
        setattr(report, _MISSING, calls)
    if isinstance(errors[-1], Unproven) and vars(report).pop(_compat.XFAIL_REASON, None) is not None:
        report.outcome = "failed"  # this is not the failure that xfail expects
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = [one for one in _compat.logged_reports(terminalreporter) if isinstance(one, pytest.TestReport)]
    used = {(report.nodeid, call) for report in reports for call in getattr(report, _MISSING, ())}
    if used:
        tests = count(len({test for test, _ in used}), "test")
        terminalreporter.section(f"{tests} unproven: Playwright calls that Tiercel does not support")
        for call, number in Counter(sorted(call for _, call in used)).most_common():
            terminalreporter.write_line(f"{number:5}  {call}")
