"""The `ui` fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from tiercel.plugin import _compat
from tiercel.plugin.state import UI_OUTCOMES

if TYPE_CHECKING:
    from tiercel.ui.api.facade import Ui
    from tiercel.ui.driver import Driver

_DRIVER = pytest.StashKey["Driver"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tiercel")
    group.addoption(
        "--tiercel-browser",
        metavar="ENGINE",
        action="append",
        default=[],
        help="the engine of ui's browser: chromium, firefox or webkit. Repeat it, or use commas, for several",
    )
    group.addoption("--tiercel-headed", action="store_true", help="show the window of ui's browser")
    group.addoption(
        "--tiercel-target",
        metavar="TARGET",
        help="what ui drives: browser, app, attach, webdriver, or a debugging address such as 127.0.0.1:9222",
    )
    group.addoption(
        "--tiercel-update-screenshots",
        action="store_true",
        help="write the baselines that are missing or no longer match",
    )


def pytest_sessionfinish(session: pytest.Session) -> None:
    # Done here, because the rest of the plugin may be inactive in xdist's controller.
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if not terminal or hasattr(session.config, "workerinput"):
        return
    reports = [one for one in _compat.logged_reports(terminal) if isinstance(one, pytest.TestReport)]
    if any(hasattr(report, UI_OUTCOMES) for report in reports):
        from tiercel.plugin.ui_summary import Summary

        session.config.pluginmanager.register(Summary(session, reports))


def _driver(config: pytest.Config) -> "Driver":
    from tiercel.config.engines import parse_engines
    from tiercel.plugin.project import project
    from tiercel.ui.driver import Driver, overridden

    if _DRIVER not in config.stash:
        awake, target = project(config), config.option.tiercel_target
        changes: dict[str, object] = {"headless": False} if config.option.tiercel_headed else {}
        if target:
            changes |= {"target": target} if target.isalpha() else {"target": "attach", "attach": target}
        settings = overridden(awake.config, changes, "--tiercel-target") if changes else awake.config.ui
        if named := config.option.tiercel_browser:
            settings = settings.on(parse_engines(named)[0])
        config.stash[_DRIVER] = Driver(awake.config, settings, lambda: awake.services)
        awake.at_exit(config.stash[_DRIVER].close)
    return config.stash[_DRIVER]


@pytest.fixture
def ui(request: pytest.FixtureRequest) -> Iterator["Ui"]:
    """A browser tab that is isolated from other tests, or the window of the app that [ui] names."""
    from tiercel.plugin.project import record
    from tiercel.plugin.ui_addons import addons_for
    from tiercel.ui.driver import keep_evidence, mark_last

    __tracebackhide__ = True
    attempt, addons = record(request.node), addons_for(request.node)
    with _driver(request.config).open(attempt.evidence, failed=lambda: attempt.failed, addons=addons) as ui:
        current = [ui]
        attempt.on_failure(lambda: keep_evidence(current[0]))
        yield ui
        if request.node is request.session.items[-1]:
            mark_last(ui)
        current.clear()  # the callback lasts as long as the session, and would keep the test's records alive
