"""Decides, just before its set-up, whether a test may run: its gates, and its prerequisites."""

from collections.abc import Generator
from typing import Any

import pytest

from tiercel.core import journal
from tiercel.core.errors import Unproven
from tiercel.core.verdicts import Verdict
from tiercel.plugin.ordering import PREREQUISITES
from tiercel.plugin.project import RECORD, Record, project

BLOCKED_BY = "blocked_by"
"""The JSON field that names the failed test for which this one was skipped."""


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # Only loadgroup keeps a chain on one worker. Workers parse the options anew, so they are told too.
    if getattr(config, "workerinput", {}).get("tiercel_loadgroup"):
        config.option.loadgroup = True
    elif project(config).hollow:  # an audit must know which test used its stand-in
        config.option.dist = "no"
    elif getattr(config.option, "dist", "no") in ("load", "worksteal"):
        config.option.dist = "loadgroup"


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["tiercel_loadgroup"] = node.config.option.dist == "loadgroup"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    attempt = item.stash[RECORD] = Record(item)
    reason = _closed_gates(item, attempt) or _unmet_prerequisite(item, attempt)
    if reason:
        raise pytest.skip.Exception(reason, _use_item_location=True)
    project(item.config).start_wanted_services()
    return (yield)


def _closed_gates(item: pytest.Item, attempt: Record) -> str:
    gates = project(item.config).gates
    attempt.gates = tuple(
        gates.with_needs(name for mark in item.iter_markers("requires") for name in mark.args)
    )
    reason = gates.why_closed(attempt.gates)
    if reason and gates.owed(attempt.gates):
        raise Unproven(f"The profile requires this test, but {reason}.")
    if attempt.gates and not reason:
        journal.note_live()
    return reason


def _unmet_prerequisite(item: pytest.Item, attempt: Record) -> str:
    for needed in item.stash.get(PREREQUISITES, ()):
        earlier = needed.stash.get(RECORD, None)
        if earlier is None:
            raise Unproven(
                f"It depends on {needed.nodeid}, which has not run in this process. "
                "Under xdist, use --dist loadgroup, with pytest-xdist 3.9 or later."
            )
        if earlier.verdict is Verdict.PASSED:
            continue
        if earlier.failed and earlier.advisory and not attempt.advisory:
            raise Unproven(f"It depends on {needed.nodeid}, which is advisory and did not pass.")
        if cause := (needed.nodeid if earlier.failed else earlier.extra.get(BLOCKED_BY)):
            attempt.extra[BLOCKED_BY] = cause
        outcome = "failed" if earlier.verdict is Verdict.FAILED else f"was {earlier.verdict}"
        return f"depends on {needed.name}, which {outcome}"
    return ""
