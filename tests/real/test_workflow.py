import re
import subprocess

from devtools.peers import ROOT, conda_env


def lint(workflow):
    linted = subprocess.run(
        [conda_env("actionlint", "actionlint") / "actionlint", workflow], capture_output=True
    )
    return linted.returncode, linted.stdout


def test_the_manuals_workflow_passes_actionlint(tmp_path):
    workflow = tmp_path / "test.yml"
    workflow.write_text(
        re.search(r"```yaml.*?\n(.*?)```", (ROOT / "docs/how-to/ci.md").read_text(), re.DOTALL)[1]
    )
    assert lint(workflow) == (0, b"")


def test_our_own_workflow_passes_actionlint_and_covers_three_systems():
    workflow = ROOT / ".github/workflows/test.yml"
    assert lint(workflow) == (0, b"")
    assert set(re.findall(r"(\w+)-latest", workflow.read_text())) == {"ubuntu", "macos", "windows"}
