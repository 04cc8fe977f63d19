"""Runs a test n times, and reports it once.

Each trial goes through the whole of `pytest_runtest_protocol`, so whatever other plugins do around a test
(timeouts, warnings, capture) they do around each trial. Only the reports are held back.
"""

from collections.abc import Generator
from copy import deepcopy

import pytest

from tiercel.core.errors import UsageError, suggest
from tiercel.evals.statistics import Rule
from tiercel.plugin import _compat, marks, state
from tiercel.plugin.project import record
from tiercel.plugin.trials.cases import ARGUMENT
from tiercel.plugin.trials.series import Series, Trial

_KEYWORDS = ("n", "passes", "k", "cases", "stop_early")
_MOST = 10_000


def rule_of(mark: pytest.Mark) -> Rule:
    """Validate the marker's arguments."""
    for name in mark.kwargs.keys() - _KEYWORDS:
        raise UsageError(f'trials has no argument "{name}". {suggest(name, _KEYWORDS)}')
    given = dict(zip(_KEYWORDS[:2], mark.args, strict=False))
    if mark.args[2:] or given.keys() & mark.kwargs.keys():
        raise UsageError("trials has too many arguments. Write it as trials(5, passes=4).")
    given |= mark.kwargs

    def number(name: str, default: int | None, most: int) -> int:
        value = given.get(name, default)
        if type(value) is not int or not 1 <= value <= most:
            raise UsageError(
                f"trials: {name} must be a whole number from 1 to {most}, but is {value!r}. "
                "Write it as trials(5, passes=4)."
            )
        return value

    n = number("n", 1 if "cases" in given else None, _MOST)
    return Rule(n, number("passes", n, n), number("k", min(n, 3), n), bool(given.get("stop_early")))


class Trials:
    """The hooks, which are registered only if a selected test has the marker."""

    def __init__(self) -> None:
        self._series: Series | None = None
        self._is_in_a_trial = False

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_repeated(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        mark = marks.trials(item)
        if self._series or not mark or item.config.getoption("setuponly", False):
            return (yield)
        try:
            rule = rule_of(mark)
        except UsageError:  # its setup reports it
            return (yield)
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        series = self._series = Series(item, rule)
        try:
            yield
            while not series.is_over():
                item.ihook.pytest_runtest_protocol(item=item, nextitem=nextitem)
        finally:
            self._series = None
            if series.case is not None:
                _compat.parameters(item)[ARGUMENT] = series.case
        for report in series.reports():
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if not (series := self._series):
            return None
        item.stash[state.REPEATED] = True
        _compat.forget_output(item)
        _compat.renew_fixtures(item)
        if series.case is not None:  # a trial may change it, as by adding the reply to its messages
            _compat.parameters(item)[ARGUMENT] = deepcopy(series.case)
        reports = [_compat.run_phase(item, "setup")]
        if reports[0].passed:
            reports.append(_call(item))
        attempt = record(item)
        series.add(Trial(attempt.verdict, "\n\n".join(attempt.messages), attempt, reports))
        # With its parent as the next item, only what belongs to this test is torn down.
        following = nextitem if series.is_over() else item.parent
        reports.append(_compat.run_phase(item, "teardown", nextitem=following))
        _compat.release_fixtures(item)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        self._is_in_a_trial = self._series is not None
        try:
            return (yield)
        finally:
            self._is_in_a_trial = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Only subtests report from inside a trial. One that fails has failed its trial, not yet the test."""
        report = yield
        if self._is_in_a_trial and report.failed:
            report.outcome = "skipped"
            setattr(report, _compat.XFAIL_REASON, "in one trial")
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not self._series and (mark := marks.trials(item)):
            rule_of(mark)


def _call(item: pytest.Item) -> pytest.TestReport:
    """`xfail` is about the verdict of all trials, not about each."""
    option, before = item.config.option, item.config.option.runxfail
    option.runxfail = before or item.get_closest_marker("xfail") is not None
    try:
        return _compat.run_phase(item, "call")
    finally:
        option.runxfail = before
