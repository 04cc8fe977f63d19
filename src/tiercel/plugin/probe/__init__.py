"""Tells the runner what a layer's pytest really did, also where Tiercel is not installed.

The runner copies this package and `_compat` into the project's environment, under another name. So it
imports only the standard library, pytest and, relatively, those. It works from Python 3.8 and pytest 6 on.
"""

from importlib import import_module
from typing import Any


def pytest_addoption(pluginmanager: Any) -> None:
    # For each name in `pytest_plugins`, pytest would read the entry points of every installed package.
    for name in ("reads", "progress", "debugging"):
        pluginmanager.register(import_module(f"{__name__}.{name}"))
