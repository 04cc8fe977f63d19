"""The audit on examples/web-app, in a real browser."""

import shutil

from devtools.peers import ROOT


def test_it_names_a_planted_test_and_none_of_the_sound_ones(project):
    leftovers = shutil.ignore_patterns("node_modules", ".tiercel")
    shutil.copytree(ROOT / "examples/web-app", project.root, dirs_exist_ok=True, ignore=leftovers)
    project.write(
        "e2e/test_planted.py",
        "def test_healthy(services): assert services['server'].http.get('/health').status_code == 200",
    )
    assert project.tiercel("run", "bridge").code == 0
    outcome = project.tiercel("audit", "browser", "--json", timeout=400)
    verdicts = {name: check["verdict"] for name, check in outcome.checks.items()}
    assert (outcome.code, verdicts.pop("e2e/test_planted.py::test_healthy")) == (1, "failed")
    assert list(verdicts.values()) == ["passed"] * 7
