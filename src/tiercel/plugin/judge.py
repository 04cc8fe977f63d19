"""The `judge` fixture, and the hooks that wake up `trials`."""

from typing import TYPE_CHECKING

import pytest

from tiercel.plugin import marks

if TYPE_CHECKING:
    from tiercel.plugin.judge_sessions import JudgeSession

RATES = "tiercel_rates"
"""The attribute of a report that carries lines for the summary, also from an xdist worker."""
REPEATED = pytest.StashKey[bool]()


@pytest.fixture
def judge(request: pytest.FixtureRequest) -> "JudgeSession":
    """The model that [judge] names: `sees` for pictures, `grade` for text and transcripts."""
    from tiercel.plugin.judge_sessions import judge_for

    return judge_for(request.node)


def trials_mark(item: pytest.Item) -> pytest.Mark | None:
    return next(iter(marks.ours(item, "trials")), None)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if (mark := trials_mark(metafunc.definition)) and "cases" in mark.kwargs:
        from tiercel.plugin.trials_cases import parametrize

        parametrize(metafunc, mark.kwargs["cases"])


def pytest_collection_finish(session: pytest.Session) -> None:
    plugins = session.config.pluginmanager
    if any(map(trials_mark, session.items)) and not plugins.has_plugin("tiercel.trials"):
        from tiercel.plugin.trials import Trials

        plugins.register(Trials(session.config), "tiercel.trials")


def pytest_runtest_call(item: pytest.Item) -> None:
    if trials_mark(item) and REPEATED not in item.stash:
        pytest.fail(
            "trials came too late to repeat this test. Put the marker on the test itself.", pytrace=False
        )


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    reports = (report for group in terminalreporter.stats.values() for report in group)
    if lines := sorted(line for report in reports for line in getattr(report, RATES, ())):
        terminalreporter.section("trials")
        terminalreporter.write_line("\n".join(lines))
