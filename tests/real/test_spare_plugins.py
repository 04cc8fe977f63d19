"""A spare as users have it: from Tiercel's wheel, beside popular plugins, and with a browser that may die."""

import re
from contextlib import suppress

import psutil
import pytest

from devtools import wheel
from tests.runner.test_spares import Watch
from tiercel import eventually
from tiercel.plugin._compat import SUPPORTED

PLUGINS = ("pytest-cov==7.0.0", "pytest-asyncio==1.3.0", "pytest-mock==3.15.1", "pytest-timeout==2.4.0")


@pytest.mark.parametrize("version", SUPPORTED["pytest"])
def test_plugins_work_and_warn_of_nothing(project, version):
    programs = wheel.install(project.outside / "venv", f"pytest=={version}", *PLUGINS)
    settings = "filterwarnings = error\nasyncio_default_fixture_loop_scope = function"  # it warns without one
    project.write("pytest.ini", f"[pytest]\naddopts = --cov=app --timeout=60\n{settings}")
    project.write(".gitignore", ".coverage*")
    project.write("app.py", "def used():\n    return 1\n\ndef unused():\n    return 2\n")
    value = "[__import__('app').used(), mocker.patch('app.unused', return_value=3)(), ui.js('2 + 2')]"
    env = {"VIRTUAL_ENV": str(programs.parent)}
    with Watch(project, "mocker, ui", value, env=env) as watch:
        (_, cold), (ahead, warm) = watch.result(), watch.again()
        assert ahead
        assert cold["value"] == [1, 3, 4]
        for name in ("value", "plugins", "path", "env", "main"):
            assert warm[name] == cold[name]
    logs = [path.read_text() for path in project.root.glob(".tiercel/runs/*/e2e/output.log")]
    assert len(logs) >= 2
    for log in logs:
        assert re.search(r"app\.py +4 +1 +75%", log), log
        assert "1 passed in" in log


@pytest.mark.parametrize("victim", ["--remote-debugging-pipe", "--type=renderer"])
def test_a_browser_that_dies_while_it_waits_is_replaced(project, victim):
    def running(word):
        return [one for one in spare.children(recursive=True) if word in str(one.as_dict(["cmdline"]))]

    with Watch(project, "ui", "ui.js('6 * 7')") as watch:
        watch.result()
        spare = watch.spare()
        eventually(lambda: running("--type=renderer") and spare.cpu_percent(1) == 0, timeout=60)
        for one in running(victim):
            with suppress(psutil.NoSuchProcess):
                one.kill()
        assert watch.again()[1]["value"] == 42
        assert "Verdict: passed" in watch.shown
