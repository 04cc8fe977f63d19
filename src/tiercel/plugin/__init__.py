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
MARKERS = {
    "requires": "requires(*gates): skip the test while one of these gates of tiercel.toml is closed",
    "depends": "depends(*tests): run these tests first, and skip this one unless they passed",
    "advisory": "advisory: report the test's verdict, but never change the exit code",
    "trials": "trials(n, passes=m): run the test n times, and pass if at least m trials do",
}
ACTIVE = "tiercel.project"
CHILDREN = pytest.StashKey[list[pytest.Item | pytest.Collector]]()
"""All that a collector found, before `-k`, a node id or `--lf` chose among it."""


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
    for name in FIXTURES:
        module = ModuleType(name)  # a copy, so that this run alone can drop a fixture from it
        vars(module).update(vars(import_module(f"{__name__}.{name}")))
        pluginmanager.register(module, f"tiercel.{name}")
    if "TIERCEL_NOTES" in os.environ and not pluginmanager.has_plugin("tiercel-probe"):
        pluginmanager.register(import_module(f"{__name__}.probe"), "tiercel-probe")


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
    for line in MARKERS.values():
        config.addinivalue_line("markers", line)
    option = config.option
    if (
        option.tiercel_results
        or option.tiercel_timeout
        or option.tiercel_service
        or option.tiercel_shard
        or _has_config(config)
    ):
        from tiercel.plugin.project import project

        project(config)
    else:
        _give_way_to_other_plugins(config.pluginmanager)


def _give_way_to_other_plugins(plugins: pytest.PytestPluginManager) -> None:
    """Of two plugins' fixtures with one name, pytest silently takes either."""
    others = [
        getattr(plugin, "__dict__", {})
        for name, plugin in plugins.list_name_plugin()
        if not name.startswith("tiercel")
        and not name.endswith("conftest.py")  # a conftest's may build on ours
    ]
    for name, fixtures in FIXTURES.items():
        ours = getattr(plugins.get_plugin(f"tiercel.{name}"), "__dict__", {})
        for fixture in fixtures:
            if any(isinstance(other.get(fixture), type(ours.get(fixture))) for other in others):
                ours.pop(fixture, None)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    collector.stash[CHILDREN] = list(report.result)
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    if session.config.pluginmanager.has_plugin(ACTIVE) or _marks_are_meant_for_us(session):
        from tiercel.plugin.ordering import arrange

        arrange(session)


def _marks_are_meant_for_us(session: pytest.Session) -> bool:
    """With no tiercel.toml, a marker of the same name may well be the project's own."""
    others = [line for line in session.config.getini("markers") if line not in MARKERS.values()]
    ours = MARKERS.keys() - {line.split(":")[0].split("(")[0].strip() for line in others}
    imported = "tiercel.core" in sys.modules
    return any(
        imported
        or any(fixture in getattr(item, "fixturenames", ()) for fixture in ("ui", "mock_llm"))
        or (mark.name == "depends" and any(str(name).lower().startswith("test") for name in mark.args))
        for item in session.items
        for mark in item.iter_markers()
        if mark.name in ours
    )
