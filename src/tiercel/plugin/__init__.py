"""The pytest plugin's entry. PYTEST_DONT_REWRITE

Every pytest run on the machine loads this and the fixture modules, so they import nothing but pytest.
The rest wakes up when there is a tiercel.toml, or when a test uses something of ours.
"""

import os
import sys
from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

FIXTURES = {
    "basics": ("services", "shared"),
    "ui": ("ui",),
    "cli": ("cli",),
    "journey": ("journey",),
    "llm": ("mock_llm",),
    "acp": ("agent",),
    "judge": ("judge",),
}
"""Each module that is a plugin of its own, with its fixtures."""
CHILDREN = pytest.StashKey[list[pytest.Item | pytest.Collector]]()
"""All that a collector found, before `-k`, a node id or `--lf` chose among it."""
CHAINS = "tiercel_chains"
"""The name of the channel on which an xdist worker tells the controller which tests belong together."""
TO_CONTROLLER = pytest.StashKey[Any]()
_CHAINS_HEARD = pytest.StashKey[list[list[list[int]]]]()


def _spare_our_modules_from_rewriting() -> None:
    # pytest rewrites the asserts of a plugin's whole package, and so compiles it anew in every run
    # that cannot write bytecode. It has no public way to opt out.
    for finder in sys.meta_path:
        getattr(finder, "_must_rewrite", set()).discard("tiercel")
        getattr(finder, "_marked_for_rewrite_cache", {}).clear()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    _spare_our_modules_from_rewriting()
    group = parser.getgroup("tiercel")
    group.addoption(
        "--tiercel-timeout", metavar="DURATION", help="fail a test that runs for longer, such as 30s"
    )
    group.addoption("--tiercel-results", metavar="FILE", help="write each verdict here (set by tiercel run)")
    group.addoption(
        "--tiercel-service",
        metavar="NAME",
        action="append",
        default=[],
        help="start it before the first test",
    )
    group.addoption(
        "--tiercel-only", metavar="ID", action="append", default=[], help="set by tiercel run --failed"
    )
    group.addoption("--tiercel-shard", metavar="I/N", help="run only this share of the tests")
    _register_fixtures(pluginmanager)
    if "TIERCEL_NOTES" in os.environ and not pluginmanager.has_plugin("tiercel-probe"):
        pluginmanager.register(import_module(f"{__name__}.probe"), "tiercel-probe")


def _register_fixtures(plugins: pytest.PytestPluginManager) -> None:
    """Of two plugins' fixtures with one name, pytest takes the later. Ours must never be the one."""
    taken = {
        value.name
        for plugin in plugins.get_plugins()
        for holder in (plugin, *type(plugin).__mro__)
        for value in list(getattr(holder, "__dict__", {}).values())
        if type(value).__name__ == "FixtureFunctionDefinition"
    }
    for name, fixtures in FIXTURES.items():
        original = import_module(f"{__name__}.{name}")
        module = ModuleType(name)  # a copy, so that this run alone can drop a fixture from it
        vars(module).update(vars(original))
        for fixture in taken.intersection(fixtures):
            delattr(module, fixture)
        plugins.register(module, f"tiercel.{name}")


def _has_config(config: pytest.Config) -> bool:
    return any(
        os.path.isfile(os.path.join(folder, "tiercel.toml"))
        for start in search_starts(config)
        for folder in (start, *start.parents)
    )


def search_starts(config: pytest.Config) -> list[Path]:
    """Where the search for tiercel.toml begins: at the first test path, then where pytest was called."""
    here = config.invocation_params.dir
    return [*(here / argument.partition("::")[0] for argument in config.args[:1]), here]


def pytest_configure(config: pytest.Config) -> None:
    from tiercel.plugin import marks

    if channel := getattr(config, "workerinput", {}).pop(CHAINS, None):
        config.stash[TO_CONTROLLER] = channel
    option = config.option
    marks.register(config, [marks.PREFIX + name for name in marks.MARKERS])
    if (
        option.tiercel_results
        or option.tiercel_timeout
        or option.tiercel_service
        or option.tiercel_shard
        or _has_config(config)
    ):
        from tiercel.plugin.project import project

        marks.register(config, marks.MARKERS)
        project(config)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    from tiercel.plugin import marks

    if isinstance(collector, pytest.Module) and not collector.config.pluginmanager.has_plugin(marks.ACTIVE):
        marks.register(collector.config, marks.expected_in(collector.path))
    report = yield
    collector.stash[CHILDREN] = list(report.result)
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    from tiercel.plugin import marks

    if session.config.pluginmanager.has_plugin(marks.ACTIVE) or any(
        marks.ours(item, mark.name.removeprefix(marks.PREFIX))
        for item in session.items
        for mark in item.iter_markers()
        if mark.name.removeprefix(marks.PREFIX) in marks.MARKERS
    ):
        from tiercel.plugin.ordering import arrange

        arrange(session)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Only xdist's workers collect, so only they can know whether its scheduling needs a change."""
    channel = node.workerinput[CHAINS] = node.gateway.newchannel()
    channel.setcallback(node.config.stash.setdefault(_CHAINS_HEARD, []).append)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any) -> None:
    if heard := node.config.stash.get(_CHAINS_HEARD, None):
        from tiercel.plugin.scheduling import keep_together

        keep_together(node.config, heard[0])
