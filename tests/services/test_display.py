import shutil

import pytest
from PIL import Image

from devtools.peers import debian_packages
from tests.limits import macos_lacks, windows_lacks

pytestmark = [windows_lacks("Xvfb"), macos_lacks("Xvfb")]


@pytest.fixture(autouse=True, scope="module")
def x_programs():
    if not (shutil.which("Xvfb") and shutil.which("xlogo")):
        debian_packages("xvfb", "x11-apps")


def test_an_app_gets_its_own_screen_and_a_screenshot_waits_for_its_window(project):
    project.write(
        "test_a.py",
        """
        import os, shutil, subprocess, pytest
        def test_a(services):
            app = services["app"]
            with pytest.raises(AssertionError, match="was blank"):
                app.screenshot(timeout=0.1)
            stranger = {"DISPLAY": app.log.split()[0], "PATH": os.environ["PATH"]}
            assert subprocess.run(["xlogo"], env=stranger, timeout=20).returncode == 1
            (app.tmp / "go").touch()
            shutil.copy(app.screenshot(), os.environ["OUTSIDE"] + "/seen.png")
        """,
    )
    project.config("""
        [service.app]
        run = "echo $DISPLAY; until test -e {tmp}/go; do sleep 0.02; done; xlogo -bg red -geometry 300x200"
        ready.log = ":"
        display = true
        [layer.e2e]
        pytest = "."
        services = ["app"]
    """)
    outcome = project.tiercel("run")
    assert outcome.code == 0, outcome
    picture = Image.open(project.outside / "seen.png")
    assert (picture.size, picture.getpixel((5, 100)), picture.getpixel((900, 700))) == (
        (1400, 900),
        (255, 0, 0),
        (0, 0, 0),
    )
    assert project.processes() == []


def test_the_screenshot_command_and_a_size(project):
    project.config("[service.app]\nrun = 'echo up; exec xlogo'\nready.log = 'up'\ndisplay = '640x480'")
    assert project.tiercel("screenshot", "app", "a.png").code == 0
    assert Image.open(project.root / "a.png").size == (640, 480)
