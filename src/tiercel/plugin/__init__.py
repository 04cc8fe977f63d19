"""The pytest plugin's entry. PYTEST_DONT_REWRITE

Every pytest run on the machine loads this and the fixture modules, so they import nothing but pytest.
The rest wakes up when there is a tiercel.toml, or when a test uses something of ours.
"""

import os
import sys
from importlib import import_module

import pytest

FIXTURES = {"services": "basics", "ui": "ui", "cli": "cli", "journey": "journey", "mock_llm": "llm"}
"""Each fixture module, by the name of its main fixture."""
MARKERS = {
    "requires": "requires(*gates): skip the test while one of these gates of tiercel.toml is closed",
    "depends": "depends(*tests): run these tests first, and skip this one unless they passed",
    "advisory": "advisory: report the test's verdict, but never change the exit code",
}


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
    for module in FIXTURES.values():
        if os.path.exists(os.path.join(os.path.dirname(__file__), f"{module}.py")):
            pluginmanager.register(import_module(f"{__name__}.{module}"), f"tiercel.{module}")
