"""Points xdist's ssh gateways at the hosts that the runner has prepared."""

import json
import os
import sys
from collections.abc import Sequence
from typing import Any

import pytest

from tiercel.project import journal


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput") and (reruns := sys.modules.get("pytest_rerunfailures")):
        # Its workers would dial the controller's loopback, just to count the reruns of workers that crash.
        vars(reruns)["ClientStatusDB"] = lambda *_, **__: reruns.StatusDB()
    if specs := os.environ.get(journal.GATEWAYS):  # not in the workers
        config.option.dist = "loadgroup"
        config.option.tx = ["ssh=tiercel"] * len(json.loads(specs))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config, specs: Sequence[Any]) -> None:
    from xdist import workermanage  # type: ignore[import-untyped]

    # Set here, the variables travel inside the connection, and appear on no command line.
    for spec, given in zip(specs, json.loads(os.environ.pop(journal.GATEWAYS)), strict=True):
        vars(spec).update(given)
    # The tree is there already. xdist 3 would copy its own pytest over it, and refuse our relative paths.
    session: Any = config.pluginmanager.get_plugin("dsession")
    session.nodemanager.roots = []
    workermanage.make_reltoroot = lambda _, arguments: arguments
