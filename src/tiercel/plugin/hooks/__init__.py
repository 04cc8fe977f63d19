"""The hooks of the awake plugin, one module for each job."""

import pytest

from tiercel.plugin.hooks import hangs, masked_ids, masking, outcomes, pausing, prerequisites, reporting
from tiercel.plugin.hooks.playwright_artifacts import PlaywrightArtifacts


def register(config: pytest.Config) -> None:
    """Add them to pytest. The order matters: a later plugin's hooks run first."""
    plugins = config.pluginmanager
    plugins.register(watch := hangs.HangWatch(config), "tiercel.hangs")
    plugins.register(pausing.Pausing(config, watch), "tiercel.pausing")
    plugins.register(prerequisites, "tiercel.prerequisites")
    plugins.register(PlaywrightArtifacts(), "tiercel.playwright_artifacts")
    plugins.register(outcomes, "tiercel.outcomes")
    plugins.register(masking.OutputMasking(), "tiercel.masking")
    plugins.register(masked_ids.IdMasking(), "tiercel.masked_ids")
    if not hasattr(config, "workerinput"):
        plugins.register(reporting.Reporter(config), "tiercel.reporting")
