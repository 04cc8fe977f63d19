"""What the sleeping plugin shares with the awake one. Every pytest run loads this, so it stays light."""

import os
from pathlib import Path
from typing import Any

import pytest

PROJECT = "tiercel.project"
"""The plugin name of the `Project`. Registering it is what wakes the plugin."""
RATES = "tiercel_rates"
"""The attribute of a report that carries the lines of the `trials` summary, also from an xdist worker."""
UI_OUTCOMES = "tiercel_ui"
"""The attribute of a teardown report that carries its test's heals, sightings and baselines."""
ENGINE = "_tiercel_engine"
"""The fixture that a run on several engines parametrizes."""
CHILDREN = pytest.StashKey[list[pytest.Item | pytest.Collector]]()
"""All that a collector found, before `-k`, a node id or `--lf` chose among it."""
TO_CONTROLLER = pytest.StashKey[Any]()
"""The channel on which an xdist worker tells the controller which tests belong together."""
REPEATED = pytest.StashKey[bool]()
"""Set on a test that `trials` is running."""


def search_starts(config: pytest.Config) -> list[Path]:
    """Where the search for tiercel.toml begins: at the first test path, then where pytest was called."""
    here, given = config.invocation_params.dir, getattr(config, "args", [])  # none if parsing failed
    return [*(here / argument.partition("::")[0] for argument in given[:1]), here]


def project_root(config: pytest.Config) -> Path | None:
    """The folder of the tiercel.toml that the search finds, if any."""
    folders = (folder for start in search_starts(config) for folder in (start, *start.parents))
    found = next((folder for folder in folders if os.path.isfile(folder / "tiercel.toml")), None)
    return found and Path(os.path.abspath(found))
