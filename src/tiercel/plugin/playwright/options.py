"""pytest-playwright's command-line options, markers and test ids."""

from collections.abc import Generator, Sequence
from itertools import pairwise
from typing import Any

import pytest

from tiercel.config.engines import ENGINES
from tiercel.plugin import _compat, engines

_IGNORED = {"default": "off", "help": "accepted, but Tiercel saves its own evidence of a failure"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--browser": {"action": "append", "default": [], "choices": ENGINES, "help": "the engine to test"},
    "--browser-channel": {"help": "chrome, msedge or chromium: the installed browser to launch"},
    "--headed": {"action": "store_true", "help": "show the browser's window"},
    "--slowmo": {"type": int, "default": 0, "help": "pause for this many milliseconds after each action"},
    "--device": {"help": 'emulate a device, such as "iPhone 13"'},
    "--base-url": {"help": "the base of relative URLs"},
    "--output": {"default": "test-results", "help": "the folder for --screenshot and output_path"},
    "--screenshot": {
        "default": "off",
        "choices": ["on", "off", "only-on-failure"],
        "help": "after each test",
    },
    "--full-page-screenshot": {"action": "store_true", "help": "capture the whole page for --screenshot"},
    "--tracing": {"choices": ["on", "off", "retain-on-failure"], **_IGNORED},
    "--video": {"choices": ["on", "off", "retain-on-failure"], **_IGNORED},
}
_MARKERS = (
    "skip_browser(name): skip the test on this engine",
    "only_browser(name): run the test only on this engine",
    "browser_context_args(**settings): settings for the test's context",
)
_NEED_A_BROWSER = {"page", "context", "new_context", "browser", "browser_type"}


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    """The options come last, because pytest-playwright, pytest-base-url or the suite may define some."""
    paths = early_config.known_args_namespace.file_or_dir
    for option, value in pairwise(args):
        if option in _OPTIONS and _OPTIONS[option].get("action") != "store_true" and value in paths:
            paths.remove(value)  # or the suite's conftest.py would be looked for there
    yield
    group, taken = parser.getgroup("playwright"), _compat.option_names(parser)
    for option, details in _OPTIONS.items():
        if option not in taken:
            group.addoption(option, **details)
    if "--base-url" not in taken:
        parser.addini("base_url", "the base of relative URLs")


def pytest_configure(config: pytest.Config) -> None:
    for line in _MARKERS:
        config.addinivalue_line("markers", line)


def chosen_engines(config: pytest.Config) -> Sequence[str]:
    """Those of --browser, or else those that `ui` would have."""
    return config.getoption("--browser") or engines.of_run(config) or ["chromium"]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    names = metafunc.fixturenames
    if "browser_name" not in names and _NEED_A_BROWSER.intersection(names):
        names.append("browser_name")
    if "browser_name" in names and not _compat.is_parametrized(metafunc, "browser_name"):
        metafunc.parametrize("browser_name", chosen_engines(metafunc.config), scope="session", indirect=True)


def pytest_runtest_setup(item: pytest.Item) -> None:
    engine = _compat.parameters(item).get("browser_name")
    only, skip = map(item.get_closest_marker, ("only_browser", "skip_browser"))
    if engine and ((only and engine != only.args[0]) or (skip and engine == skip.args[0])):
        pytest.skip(f"skipped for this browser: {engine}")
