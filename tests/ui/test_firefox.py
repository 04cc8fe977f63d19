"""Finding and starting Firefox."""

from pathlib import Path

import pytest

from tests.limits import windows_lacks
from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.ui.bidi import firefox
from tiercel.ui.bidi.process import FirefoxProcess
from tiercel.ui.js.stacks import with_stack


@pytest.fixture
def install(monkeypatch, tmp_path):
    def add(name, text=""):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    for name in ("TIERCEL_BROWSER", "TIERCEL_FIREFOX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(firefox, "_PROGRAMS", (str(tmp_path / "inside-the-snap"),))
    return add


@windows_lacks("snaps")
def test_finding_firefox(install, monkeypatch, tmp_path):
    def found():
        return Path(firefox.find_firefox(Settings(), tmp_path)).name

    install("firefox", '#!/bin/sh\nexec /snap/bin/firefox "$@"')
    with pytest.raises(Unproven, match="apt install firefox-esr"):
        found()
    install("inside-the-snap")
    assert found() == "inside-the-snap"
    install("firefox-esr")
    assert found() == "firefox-esr"
    monkeypatch.setenv("TIERCEL_FIREFOX", install("nightly"))
    assert found() == "nightly"
    monkeypatch.setenv("TIERCEL_FIREFOX", "firefox")
    assert found() == "inside-the-snap"


@windows_lacks("X displays")
def test_a_firefox_that_does_not_start(install, tmp_path):
    install("firefox", "#!/bin/sh\necho Error: no DISPLAY environment variable specified >&2; exit 1")
    with pytest.raises(Unproven, match=r"did not start. A headed browser needs a display[^$]*no DISPLAY"):
        FirefoxProcess(Settings(), tmp_path)


def test_an_old_firefox_is_refused():
    firefox.check_version(f"{firefox.OLDEST}.0a1")
    with pytest.raises(Unproven, match=r"Firefox 128\.3\.0 is too old"):
        firefox.check_version("128.3.0")


def test_a_stack_has_the_pages_frames_and_not_ours():
    stack = """save@http://app/main.js:3:9
@http://app/ line 419 > eval:1:10
runScript@tiercel:main:419:18
@tiercel:call:1:63
"""
    lines = ["Error: no", "    at save (http://app/main.js:3:9)", "    at the test's script:1:10"]
    assert with_stack("Error: no", stack).splitlines() == lines
