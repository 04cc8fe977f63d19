"""A Chromium that has a temporary folder of its own, as Ubuntu's snap does."""

import shutil
import subprocess

import pytest

from tiercel import eventually
from tiercel.ui.cdp.chromium import find_chromium

APART = ("unshare", "--user", "--map-root-user", "--mount")
ACCOUNT = """
    import pwd
    pwd.getpwuid = lambda uid: pwd.struct_passwd(("me", "", uid, 0, "", {home!r}, "/bin/sh"))
"""
TESTS = """
    import os, pathlib, pytest

    READ = "Promise.all([...document.querySelector('input').files].map(async (f) => [f.webkitRelativePath || f.name, await f.text()]))"

    def test_files(ui):
        (folder := pathlib.Path(os.environ["TMPDIR"], "mine")).mkdir()
        (folder / "a.txt").write_text("hello")
        (folder / "empty").touch()
        ui.goto("data:text/html,<input type=file multiple onchange='seen.push(event.isTrusted)'><script>seen = []</script>")
        for files, read in [
            (folder / "empty", [["empty", ""]]),
            ([folder / "a.txt", {"name": "b", "buffer": b"hi"}], [["a.txt", "hello"], ["b", "hi"]]),
        ]:
            ui.find("input").set_input_files(files)
            assert ui.evaluate(READ) == read
        assert ui.evaluate("seen") == [True, True]
        ui.goto("data:text/html,<input type=file webkitdirectory><a download=a href='data:,saved'>get</a>")
        ui.find("input").set_input_files(folder)
        assert sorted(ui.evaluate(READ)) == [["mine/a.txt", "hello"], ["mine/empty", ""]]
        with ui.expect_download() as it:
            ui.text("get").click()
        assert it.value.read_bytes() == b"saved"

        ui.goto("data:text/html,<input type=file>")
        with pytest.MonkeyPatch.context() as patch:  # now it shares no folder with us, as on another machine
            patch.setattr("tiercel.ui.cdp.session.Session.shared_home", folder)
            ui.find("input").set_input_files(folder / "a.txt")
        assert ui.evaluate(READ) == [["a.txt", "hello"]]
        print("all arrived", flush=True)
        os.kill(os.getpid(), 9)
"""


@pytest.mark.chromium_only("only Chromium is launched through its snap")
@pytest.mark.parametrize("sees_home", [True, False])
def test_files_reach_it_both_ways_and_a_kill_leaves_none(project, sees_home):
    if not shutil.which("unshare") or subprocess.run([*APART, "true"], capture_output=True).returncode:
        pytest.skip("only Linux has mount namespaces")
    private, home = project.outside / "private", project.outside / "home"
    private.mkdir()
    home.mkdir()
    hide = f'mount --bind {private} {project.temp}; TMPDIR=/tmp exec {find_chromium(None)} --no-sandbox "$@"'
    browser = project.write("browser", f"#!/bin/sh\nexec {' '.join(APART)} sh -ec '{hide}' sh \"$@\"\n")
    browser.chmod(0o755)
    project.write("test_it.py", TESTS)
    (hidden := project.temp / "home").mkdir()
    project.write("conftest.py", ACCOUNT.format(home=str(hidden if sees_home else home)))
    outcome = project.pytest(
        "-s", env={"TIERCEL_BROWSER": str(browser), "HOME": str(home if sees_home else hidden)}
    )
    assert "all arrived" in outcome.text, outcome
    eventually(
        lambda: not (project.processes() or [*home.glob("tiercel*"), *hidden.glob("tiercel*")]), timeout=10
    )
    assert [*private.iterdir()] == []
