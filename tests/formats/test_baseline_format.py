"""A stored baseline still excuses the failures that it recorded, so no symptom may be reworded."""

import shutil
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parent / "v2/baseline"


@pytest.mark.parametrize(
    "command", ["cli check", "acp check", "artifact check", "llm check exchange.json", "hub check index.json"]
)
def test_format_2(project, command):
    shutil.copytree(SAMPLE, project.root, dirs_exist_ok=True)
    (project.root / "config.toml").rename(project.root / "tiercel.toml")
    outcome = project.tiercel(*command.split(), "--json")
    assert (outcome.code, any(check.get("known") for check in outcome.checks.values())) == (0, True), outcome
