"""An installer's folder of version 1. The sample is frozen."""

import shutil
from pathlib import Path

from tiercel.hub.index import Index
from tiercel.hub.installer import Installer


def test_what_was_installed_still_answers(tmp_path):
    shutil.copytree(Path(__file__).parent / "v1/hub-install", tmp_path, dirs_exist_ok=True)
    installer = Installer(Index({}), tmp_path, run_code=True)
    assert installer.state("echo") == "installed"
    with installer.connect("echo") as agent:
        assert agent.prompt("Hi").text == "Fake response to: Hi"
