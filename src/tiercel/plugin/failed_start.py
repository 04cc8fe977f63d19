"""Stores that pytest ended before the plugin could wake, so that an earlier pass is not the latest run."""

import sys
from pathlib import Path

import pytest

from tiercel.plugin.hooks.storing import is_a_run, open_run

_QUERIES = {"-h", "--help", "-V", "-VV", "--version", "--co", "--collect-only", "--collectonly", "--fixtures"}


def store(config: pytest.Config, root: Path) -> None:
    """Such as for an error in a conftest.py, in tiercel.toml or on the command line."""
    if is_a_run(config) and _QUERIES.isdisjoint(config.invocation_params.args):
        run, error = open_run(config, root), sys.exception()
        run.give_up(f"pytest could not start. {error or 'Its own output says why.'}")
        run.close()
