"""The pytest plugin's entry point. PYTEST_DONT_REWRITE

Every pytest run in the environment loads this, so the plugin starts asleep: it offers its options and
fixtures, imports nothing heavy, only watches collection, and has no hook that runs for each test.
It wakes when there is a tiercel.toml, or when a test uses one of our fixtures or markers.
"""

import os
import sys
from collections.abc import Generator, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import pytest


class _OwnModules:
    """Imports Tiercel's modules, and no others, in Python's usual way.

    pytest would rewrite the asserts of our whole package, and so compile it in every run that cannot
    write bytecode.
    """

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("tiercel.") else None


sys.meta_path.insert(0, _OwnModules)  # before the first import of our own

from tiercel.plugin import _compat, marks, state  # noqa: E402

_PLAYWRIGHT = "--tiercel-playwright"
_CHAINS = "tiercel_chains"
_CHAINS_RECEIVED = pytest.StashKey[list[list[list[int]]]]()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    add = parser.getgroup("tiercel").addoption
    add("--tiercel-timeout", metavar="DURATION", help="fail a test that runs for longer, such as 30s")
    add("--tiercel-results", metavar="FILE", help="write each verdict here (set by tiercel run)")
    add("--tiercel-service", metavar="NAME", action="append", default=[], help="start this service first")
    add("--tiercel-only", metavar="ID", action="append", default=[], help="set by tiercel run --failed")
    add("--tiercel-first", metavar="ID", action="append", default=[], help="set by tiercel run --watch")
    add("--tiercel-shard", metavar="I/N", help="run only this shard of the tests")
    add("--tiercel-update-snapshots", action="store_true", help="update the snapshots of cli.run")
    add(_PLAYWRIGHT, action="store_true", help="run a pytest-playwright suite on Tiercel's driver")
    _register_fixtures(pluginmanager)
    if config := _compat.config_of(pluginmanager):
        config.add_cleanup(lambda: _store_a_failed_start(config))
    if config and _PLAYWRIGHT in _all_arguments(config):
        import_module(f"{__name__}.playwright").take_over(config)
    if "TIERCEL_NOTES" in os.environ and not pluginmanager.has_plugin("tiercel-probe"):
        pluginmanager.register(import_module(f"{__name__}.probe"), "tiercel-probe")
    if os.path.exists(os.path.join(os.environ.get("TIERCEL_NOTES") or os.devnull, "spare")):
        sys.meta_path.insert(0, sys.meta_path.pop(sys.meta_path.index(_OwnModules)))  # ahead of pytest's
        pluginmanager.register(import_module(f"{__name__}.spare"))


def _store_a_failed_start(config: pytest.Config) -> None:
    """In a project the plugin always wakes, unless pytest ends first."""
    if not config.pluginmanager.has_plugin(state.PROJECT) and (root := state.project_root(config)):
        import_module(f"{__name__}.failed_start").store(config, root)


def _all_arguments(config: pytest.Config) -> list[str]:
    """Before they are parsed: by then, other plugins and conftest.py would have imported Playwright."""
    arguments = [*os.environ.get("PYTEST_ADDOPTS", "").split(), *config.invocation_params.args]
    with suppress(ValueError):  # pytest.main(plugins=...) loads a plugin before any config file
        arguments += config.getini("addopts")
    return arguments


def _register_fixtures(plugins: pytest.PytestPluginManager) -> None:
    """Of two plugins' fixtures with one name, pytest takes the later. That must never be ours."""
    holders = {id(one): one for plugin in plugins.get_plugins() for one in (plugin, *type(plugin).__mro__)}
    taken = {name for holder in holders.values() for name in _compat.fixtures_in(holder)}
    for name in ("fixtures", "ui"):
        module = ModuleType(name)  # a copy, so that this run alone can drop a fixture from it
        vars(module).update(vars(import_module(f"{__name__}.{name}")))
        for fixture, attribute in _compat.fixtures_in(module).items():
            if fixture in taken:
                delattr(module, attribute)
        plugins.register(module, f"tiercel.{name}")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.tiercel_playwright and not config.pluginmanager.has_plugin(
        f"{__name__}.playwright.options"
    ):
        raise pytest.UsageError(
            f"{_PLAYWRIGHT} was read too late to take effect. Pass it to pytest directly."
        )
    if channel := getattr(config, "workerinput", {}).pop(_CHAINS, None):
        config.stash[state.TO_CONTROLLER] = channel
    is_asked = any(config.getoption(f"tiercel_{one}") for one in ("results", "timeout", "service", "shard"))
    if is_asked or config.option.tiercel_playwright or state.project_root(config):
        from tiercel.plugin.project import project

        marks.register(config, marks.NAMES)
        project(config)


def pytest_plugin_registered(plugin: Any, plugin_name: str) -> None:
    if plugin_name == state.PROJECT:
        from tiercel.plugin import hooks

        marks.register(plugin.pytest_config, marks.LONG_NAMES)
        hooks.register(plugin.pytest_config)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    marks.register(collector.config, marks.expected_in(collector))
    report = yield
    collector.stash[state.CHILDREN] = list(report.result)
    return report


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if (mark := marks.trials(metafunc.definition)) and "cases" in mark.kwargs:
        from tiercel.plugin.trials.cases import parametrize

        parametrize(metafunc, mark.kwargs["cases"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    plugins = session.config.pluginmanager
    if plugins.has_plugin(state.PROJECT) or any(map(marks.any_ours, session.items)):
        from tiercel.plugin.hooks.ordering import arrange
        from tiercel.plugin.hooks.storing import join_controller

        arrange(session)
        join_controller(session.config)
        if any(map(marks.trials, session.items)) and not plugins.has_plugin("tiercel.trials"):
            from tiercel.plugin.trials.protocol import Trials

            plugins.register(Trials(), "tiercel.trials")
    if any(line.endswith(marks.MARKERS["trials"]) for line in session.config.getini("markers")):
        plugins.register(_LateTrials())


class _LateTrials:
    """Keeps a test whose `trials` marker was added after collection from passing on one trial."""

    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if marks.trials(item) and state.REPEATED not in item.stash:
            message = "trials came too late to repeat this test. Put the marker on the test itself."
            pytest.fail(message, pytrace=False)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = _compat.logged_reports(terminalreporter)
    if lines := sorted(line for report in reports for line in getattr(report, state.RATES, ())):
        terminalreporter.section("trials")
        terminalreporter.write_line("\n".join(lines))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Only xdist's workers collect, so only they can know whether its scheduling needs a change."""
    received = node.config.stash.setdefault(_CHAINS_RECEIVED, [])
    node.workerinput[_CHAINS] = _compat.open_channel(node, received.append)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any) -> None:
    if received := node.config.stash.get(_CHAINS_RECEIVED, None):
        from tiercel.plugin.hooks.scheduling import keep_together
        from tiercel.plugin.hooks.storing import wake_controller

        wake_controller(node)
        keep_together(node.config, received[0])
