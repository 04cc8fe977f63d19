"""Points xdist's ssh gateways at the hosts that the runner has prepared. The runner loads this with `-p`."""

import json
import os
from collections.abc import Sequence
from typing import Any

import pytest

from tiercel.plugin import _compat
from tiercel.project import journal


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        _compat.count_reruns_locally()
    if specs := os.environ.get(journal.GATEWAYS):  # not in the workers
        config.option.dist = "loadgroup"
        config.option.tx = ["ssh=tiercel"] * len(json.loads(specs))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config, specs: Sequence[Any]) -> None:
    # Set here, the variables travel inside the connection, and appear on no command line.
    for spec, given in zip(specs, json.loads(os.environ.pop(journal.GATEWAYS)), strict=True):
        vars(spec).update(given)
    _compat.skip_rsync(config)  # the runner has copied the project
