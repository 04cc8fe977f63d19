"""`--tiercel-playwright`: stands in for the pytest-playwright plugin. Only that option loads it."""

import pytest

from tiercel.playwright import imports
from tiercel.playwright.run import RUN
from tiercel.plugin import _compat
from tiercel.plugin.playwright import fixtures, options, verdicts

_REAL_PLUGINS = ("playwright", "pytest_playwright.pytest_playwright")


def take_over(config: pytest.Config) -> None:
    """Replace Playwright, before the suite's conftest.py and as many other plugins as possible import it."""
    plugins = config.pluginmanager
    for name in _REAL_PLUGINS:
        if real := plugins.get_plugin(name):  # pytest reads the fixtures even of a plugin that was removed
            for attribute in _compat.fixtures_in(real).values():
                delattr(real, attribute)
        plugins.set_blocked(name)
    imports.redirect()
    config.add_cleanup(RUN.endings.close)
    for module in (options, fixtures, verdicts):
        plugins.register(module, module.__name__)
