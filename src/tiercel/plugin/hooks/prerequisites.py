"""Decides, just before its setup, whether a test may run: its engine, its gates, and its prerequisites."""

from collections.abc import Generator

import pytest

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.fields import BLOCKED_BY
from tiercel.core.verdicts import Verdict
from tiercel.plugin import _compat, engines, marks
from tiercel.plugin.hooks.ordering import PREREQUISITES
from tiercel.plugin.project import ATTEMPT, Attempt, project
from tiercel.project import journal


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if project(config).stub:  # an audit must know which test used its stub
        config.option.dist = "no"
    if project(config).goes_by_test_ids:
        _compat.keep_groups_out_of_ids(config)  # `scheduling` keeps a group together anyway


@pytest.hookimpl(wrapper=True, specname="pytest_runtest_setup")
def pytest_runtest_setup_begins(item: pytest.Item) -> Generator[None, None, None]:
    item.stash[ATTEMPT] = Attempt(item)
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """Not a wrapper: one that raises keeps other plugins' wrappers from making what their teardown needs."""
    attempt = item.stash[ATTEMPT]
    reason = engines.why_not_here(item) or _closed_gates(item, attempt)
    if reason := reason or _unmet_prerequisite(item, attempt):
        raise _compat.skip_at_test(reason)
    project(item.config).start_wanted_services()


def _closed_gates(item: pytest.Item, attempt: Attempt) -> str:
    gates = project(item.config).gates
    try:
        attempt.gates = tuple(gates.with_needs(marks.gates(item)))
    except UsageError as error:
        raise UsageError(f"{error} If the marker is your own, register it in pytest's markers.") from None
    reason = gates.why_closed(attempt.gates)
    if reason and gates.is_required(attempt.gates):
        raise Unproven(f"The profile requires this test, but {reason}.")
    if attempt.gates and not reason:
        journal.note_live()
    return reason


def _unmet_prerequisite(item: pytest.Item, attempt: Attempt) -> str:
    for needed in item.stash.get(PREREQUISITES, ()):
        earlier = needed.stash.get(ATTEMPT, None)
        if earlier is None:
            raise Unproven(
                f"The test depends on {needed.nodeid}, which has not run in this process. "
                "Another plugin may have changed the order of the tests, or spread them over processes."
            )
        if earlier.verdict is Verdict.PASSED:
            continue
        if earlier.failed and earlier.advisory and not attempt.advisory:
            raise Unproven(f"The test depends on {needed.nodeid}, which is advisory and did not pass.")
        if cause := (needed.nodeid if earlier.failed else BLOCKED_BY.of(earlier)):
            attempt.extra |= BLOCKED_BY.entry(cause)
        outcome = "failed" if earlier.verdict is Verdict.FAILED else f"was {earlier.verdict}"
        return f"depends on {needed.name}, which {outcome}"
    return ""
