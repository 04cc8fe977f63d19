"""The `journey` fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tiercel.journey.journey import Journey

JOURNEY: "pytest.StashKey[Journey]" = pytest.StashKey()


@pytest.fixture
def journey(request: pytest.FixtureRequest) -> Iterator["Journey"]:
    """Follows one user goal through named steps, cleans up what it made, and writes a report."""
    import warnings

    from tiercel.journey.journey import Journey
    from tiercel.journey.report import conclude
    from tiercel.plugin.project import record

    item, attempt = request.node, record(request.node)
    goal = (getattr(request.function, "__doc__", None) or item.name).strip().partition("\n")[0]
    item.stash[JOURNEY] = journey = Journey(goal, attempt.evidence)
    attempt.on_failure(journey.whereabouts)
    # The last finalizer to be added runs first, so a clean-up can use every fixture.
    attempt.before_call.append(lambda: item.addfinalizer(journey.clean_up))
    yield journey
    finished = item.session.exitstatus != pytest.ExitCode.INTERRUPTED
    journey.clean_up()
    checks, alarm = conclude(journey, item.nodeid, attempt.verdict if finished else None, attempt.messages)
    for check in checks:
        attempt.add_check(check)
    if alarm:
        warnings.warn(alarm, stacklevel=1)
