"""Tiercel as users get it: installed outside the checkout, running the example."""

import shutil
import sys

import pytest

from devtools.peers import ROOT, UV
from tests.limits import needs_browser
from tiercel.commands.main import COMMANDS


@pytest.mark.parametrize("source", ["wheel", "git"])
@needs_browser
def test_an_installed_tiercel_runs_the_example(project, source):
    def uv(*arguments):
        outcome = project.run(*UV, *arguments, timeout=600)
        assert outcome.code == 0, outcome

    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--out-dir", project.outside, ROOT)
        (package,) = project.outside.glob("*.whl")
    environment = project.outside / "env"
    leftovers = shutil.ignore_patterns(".tiercel", "dist")
    shutil.copytree(ROOT / "examples/datasette", project.root, ignore=leftovers, dirs_exist_ok=True)
    uv("venv", "--python", sys.executable, environment)
    uv(
        "pip",
        "install",
        "-p",
        environment,
        "-c",
        ROOT / "requirements-dev.txt",
        package,
        "-r",
        "requirements.txt",
    )

    def tiercel(*arguments):
        return project.run(environment / "bin/tiercel", *arguments, env={"VIRTUAL_ENV": str(environment)})

    outcome = tiercel("run", "--json")
    assert outcome.code == 0, outcome
    assert {name: layer["counts"]["passed"] for name, layer in outcome.layers.items() if layer["checks"]} == {
        "unit": 4,
        "e2e": 4,
    }
    assert tiercel("verify").code == 0
    assert project.processes() == []


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_each_help_has_an_example(project, command):
    outcome = project.tiercel(*command.split(), "--help")
    assert outcome.code == 0
    assert "example" in outcome.stdout.lower()
