"""The `ui` fixture."""

from collections.abc import Generator, Iterator
from time import monotonic
from typing import TYPE_CHECKING

import pytest

from tiercel.plugin import _compat
from tiercel.plugin.state import ENGINE, UI_OUTCOMES

if TYPE_CHECKING:
    from tiercel.ui.api.facade import Ui
    from tiercel.ui.driver import Driver

_DRIVERS = pytest.StashKey[dict[str | None, "Driver"]]()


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


def pytest_configure(config: pytest.Config) -> None:
    if config.option.tiercel_browser:
        from tiercel.plugin.engines import asked_for

        asked_for(config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None, None, None]:
    """The outermost wrapper, so that the engine is the last part of an id."""
    yield
    if ENGINE in metafunc.fixturenames:  # so `ui` is ours
        from tiercel.plugin.engines import of_run

        if len(engines := of_run(metafunc.config)) > 1:
            metafunc.parametrize(ENGINE, engines, indirect=True, scope="session")


@pytest.fixture(scope="session")
def _tiercel_engine() -> None:
    """Its scope makes pytest run all tests on one engine before the next."""


def _driver(item: pytest.Item) -> "Driver":
    from tiercel.plugin import engines
    from tiercel.plugin.project import project
    from tiercel.ui.driver import Driver

    drivers, engine = item.config.stash.setdefault(_DRIVERS, {}), engines.of_test(item)
    if engine not in drivers:
        awake = project(item.config)
        drivers[engine] = Driver(awake.config, engines.settings_for(item), lambda: awake.services)
        awake.at_exit(drivers[engine].close)
    return drivers[engine]


@pytest.fixture
def ui(request: pytest.FixtureRequest, _tiercel_engine: None) -> Iterator["Ui"]:
    """A browser tab that is isolated from other tests, or the window of the app that [ui] names."""
    from tiercel.plugin.project import record
    from tiercel.plugin.ui_addons import addons_for
    from tiercel.ui.driver import keep_evidence, keep_teardown, mark_last

    __tracebackhide__ = True
    attempt, addons = record(request.node), addons_for(request.node)
    with _driver(request.node).open(attempt.evidence, failed=lambda: attempt.failed, addons=addons) as ui:
        current = [ui]
        attempt.on_failure(lambda: keep_evidence(current[0]))
        passed_at: list[float] = []
        attempt.after_call.append(lambda: passed_at.append(monotonic()))
        yield ui
        if passed_at and not attempt.failed:
            keep_teardown(ui, *passed_at)
        if request.node is request.session.items[-1]:
            mark_last(ui)
        current.clear()  # the callback lasts as long as the session, and would keep the test's records alive
