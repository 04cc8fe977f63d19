import re
import subprocess

from devtools.peers import ROOT, conda_env


def test_the_manuals_workflow_passes_actionlint(tmp_path):
    workflow = tmp_path / "test.yml"
    workflow.write_text(
        re.search(r"```yaml.*?\n(.*?)```", (ROOT / "docs/how-to/ci.md").read_text(), re.DOTALL)[1]
    )
    linted = subprocess.run(
        [conda_env("actionlint", "actionlint") / "actionlint", workflow], capture_output=True
    )
    assert (linted.returncode, linted.stdout) == (0, b"")
