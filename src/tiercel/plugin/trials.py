"""Runs a test n times, and reports it once.

Each trial goes through the whole of `pytest_runtest_protocol`, so whatever other plugins do around a test
(timeouts, warnings, capture) they do around each trial. Only the reports are held back.
"""

from collections.abc import Generator
from copy import deepcopy

import pytest
from _pytest.runner import call_and_report

from tiercel.core.errors import UsageError, suggest
from tiercel.evals.statistics import Rule
from tiercel.plugin.judge import REPEATED, trials_mark
from tiercel.plugin.project import project, record
from tiercel.plugin.trials_cases import CASE
from tiercel.plugin.trials_verdict import Series, Trial

_KEYWORDS = ("n", "passes", "k", "cases", "stop_early")
_MOST = 10_000


def rule_of(mark: pytest.Mark) -> Rule:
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
    def __init__(self, config: pytest.Config) -> None:
        project(config)
        self._series: Series | None = None
        self._is_in_a_trial = False

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_repeated(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        mark = trials_mark(item)
        if self._series or not mark or item.config.getoption("setuponly", False):
            return (yield)
        try:
            rule = rule_of(mark)
        except UsageError:  # its set-up will say it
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
                vars(item)["callspec"].params[CASE] = series.case
        for report in series.reports():
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if not (series := self._series):
            return None
        item.stash[REPEATED] = True
        _renew(item)
        if series.case is not None:  # a trial may change it, as by adding the reply to its messages
            vars(item)["callspec"].params[CASE] = deepcopy(series.case)
        reports = [call_and_report(item, "setup", log=False)]
        if reports[0].passed:
            reports.append(_call(item))
        attempt = record(item)
        series.add(Trial(attempt.verdict, "\n\n".join(attempt.messages), attempt, reports))
        # With its parent as the next item, only what belongs to this test is torn down.
        following = nextitem if series.is_over() else item.parent
        reports.append(call_and_report(item, "teardown", log=False, nextitem=following))
        if hasattr(item, "_request"):
            vars(item).update(_request=False, funcargs=None)  # as pytest does, to free the fixtures' values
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
            report.outcome, report.wasxfail = "skipped", "in one trial"
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not self._series and (mark := trials_mark(item)):
            rule_of(mark)


def _renew(item: pytest.Item) -> None:
    """Forget the last trial's fixtures, output and `self`. pytest has no public way to run an item again."""
    item._report_sections.clear()
    if hasattr(item, "_initrequest") and not vars(item).get("_request"):
        item._initrequest()
        if vars(item).pop("_instance", None) is not None:
            vars(item)["_obj"] = None


def _call(item: pytest.Item) -> pytest.TestReport:
    """`xfail` is about the verdict of all trials, not about each."""
    option, before = item.config.option, item.config.option.runxfail
    option.runxfail = before or item.get_closest_marker("xfail") is not None
    try:
        return call_and_report(item, "call", log=False)
    finally:
        option.runxfail = before
