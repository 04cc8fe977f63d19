"""Under --watch, pytest is started ahead. A test cannot tell, and never meets stale code."""

import json
import os
import uuid
from pathlib import Path

import psutil

from tests.conftest import BIN
from tests.limits import needs_browser
from tests.runner.terminal import Terminal, needs_pty
from tiercel import eventually

TEST = """
import json, os, sys, psutil, pytest

def test_it(request, {fixtures}):
    notes = os.environ["TIERCEL_NOTES"]
    seen = dict(
        path=sys.path, argv=sys.argv, orig_argv=sys.orig_argv, flags=sys.flags, cwd=os.getcwd(),
        main=sys.modules["__main__"].__file__, stdin=os.path.samestat(os.fstat(0), os.stat(os.devnull)),
        env={{name: "" if "EVIDENCE" in name else value for name, value in os.environ.items()}},
        plugins=sorted(dist.project_name for _, dist in request.config.pluginmanager.list_plugin_distinfo()),
        value={value},
    )
    with open(os.path.join(os.environ["OUTSIDE"], "seen"), "w") as file:
        ahead = "-c" in psutil.Process().cmdline()
        file.write(json.dumps([ahead, seen]).replace(json.dumps(notes)[1:-1], "NOTES"))
    # round {round}
"""
PLUGIN = """
import os, pytest
os.mkdir(os.path.join(os.environ["OUTSIDE"], f"loaded-{{os.getpid()}}"))

@pytest.fixture
def library():
    try:
        assert {} == 0
    except AssertionError as error:
        return str(error)
"""


class Watch(Terminal):
    def __init__(self, project, fixtures="", value="0", config="", env=None):
        self.project, self.fixtures, self.value, self.round = project, fixtures, value, 0
        project.config(f"[layer.e2e]\npytest = '.'\n{config}")
        self.write()
        super().__init__(project, BIN / "tiercel", "run", "--watch", env={"NO_COLOR": "1", **(env or {})})

    def write(self):
        self.round += 1
        text = TEST.format(fixtures=self.fixtures, value=self.value, round=self.round)
        self.project.write("test_it.py", text)

    def result(self):
        """Whether the round's pytest was a spare, and what its test saw."""
        seen = self.project.outside / "seen"
        while True:
            self.shown = self.expect("Watching")
            if seen.exists():
                break
        ahead, saw = json.loads(seen.read_text())
        seen.unlink()
        return ahead, saw

    def again(self):
        self.write()
        return self.result()

    def spare(self):
        def find():
            family = psutil.Process(self.process.pid).children(recursive=True)
            return [one for one in family if "plugin.spare" in str(one.as_dict(["cmdline"]))]

        return eventually(find, timeout=60)[0]


def install_plugin(project, folder, number):
    site = project.outside / "site-packages"
    (info := site / "library-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: library\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pytest11]\nlibrary = library\n")
    (info / "RECORD").write_text("library.py,,\n")
    (folder / "library.py").write_text(PLUGIN.format(number))
    return {"PYTHONPATH": os.pathsep.join({str(site), str(folder)})}


@needs_pty
def test_a_spare_shows_a_test_what_a_cold_run_does_until_its_library_changes(project):
    site = project.outside / "site-packages"
    with Watch(project, "library", "library", env=install_plugin(project, site, 1)) as watch:
        (first_ahead, cold), (ahead, warm) = watch.result(), watch.again()
        assert (first_ahead, ahead) == (False, True)
        for seen in (cold, warm):  # a later round names the files that changed
            for name in ("argv", "orig_argv"):
                seen[name] = [word for word in seen[name] if word not in (".", "test_it.py")]
        assert warm == cold
        assert warm["value"] == "assert 1 == 0"

        eventually((project.outside / f"loaded-{watch.spare().pid}").exists, timeout=60)
        (site / "library.py").write_text(PLUGIN.format(22))
        watch.type("\n")  # outside the project, so no event tells of it
        ahead, seen = watch.result()
        assert (ahead, seen["value"]) == (False, "assert 22 == 0")

        watch.spare().kill()
        assert watch.again()[0] is False
        assert "Verdict: passed" in watch.shown


def test_a_plugin_of_the_project_is_not_loaded_ahead(project):
    with Watch(project, "library", "library", env=install_plugin(project, project.root, 1)) as watch:
        watch.result()
        assert watch.again()[0] is True
        project.write("library.py", PLUGIN.format(22))
        ahead, seen = watch.result()
        assert (ahead, seen["value"]) == (True, "assert 22 == 0")


def test_a_new_module_of_the_project_takes_the_place_of_a_loaded_one(project):
    with Watch(project, value="getattr(__import__('uuid'), 'mine', 0)") as watch:
        watch.result()
        watch.spare()
        project.write("uuid.py", f"{Path(uuid.__file__).read_text()}\nmine = 1")
        assert watch.result()[1]["value"] == 1


def test_no_library_is_loaded_before_the_project_can_prepare_for_it(project):
    value = "['numpy' in sys.modules, bool(__import__('tiercel.visual.metric')), 'numpy' in sys.modules]"
    with Watch(project, value=value) as watch:
        watch.result()
        ahead, seen = watch.again()
        assert (ahead, seen["value"]) == (True, [False, True, True])


def test_a_changed_environment_gets_a_new_process(project):
    with Watch(project, value="sys.flags.utf8_mode", config="env.PYTHONUTF8 = '0'") as watch:
        assert watch.result()[1]["value"] == 0
        project.config("[layer.e2e]\npytest = '.'\nenv.PYTHONUTF8 = '1'")
        assert watch.result()[1]["value"] == 1


@needs_browser
def test_the_browser_is_open_unless_the_project_changes_its_environment_and_goes_with_a_kill(project):
    conftest = """
        import builtins, os, threading
        builtins.browsers = [one for one in threading.enumerate() if one.name == "tiercel-wire"]
    """
    project.write("conftest.py", conftest)
    value = (
        "[any(one.join(0.2) or one.is_alive() for one in browsers), ui.js('new Date(0).getTimezoneOffset()')]"
    )
    with Watch(project, "ui", value, env={"TZ": "UTC"}) as watch:
        assert watch.result()[1]["value"] == [False, 0]
        assert watch.again()[1]["value"] == [True, 0]
        assert "left" not in watch.shown
        project.write("conftest.py", conftest + "    os.environ['TZ'] = 'Asia/Tokyo'")
        assert watch.result()[1]["value"] == [False, -540]
        spare = watch.spare()
        eventually(lambda: len(spare.children(recursive=True)) > 3, timeout=60)
    eventually(lambda: not project.processes() and not os.listdir(project.temp), timeout=30)


def test_a_spare_masks_the_secret_of_a_service_and_reports_a_leak(project):
    leak = "__import__('subprocess').Popen([sys.executable, '-c', 'import time; time.sleep(321)']).pid"
    service = "services = ['api']\n[service.api]\nenv.KEY = '{secret}'\n"
    service += "run = 'python -m http.server -b 127.0.0.1 {port}'"
    value = (
        f"[{leak}, __import__('tiercel.core.secrets').core.secrets.mask(os.environ['TIERCEL_API_SECRET'])]"
    )
    with Watch(project, value=value, config=service) as watch:
        cold = watch.result()[1]
        ahead, seen = watch.again()
        assert ahead
        assert seen["value"][1] == cold["value"][1] != seen["env"]["TIERCEL_API_SECRET"]
        assert "sleep(321)" in watch.shown


@needs_pty
def test_a_breakpoint_works_in_a_spare(project):
    with Watch(project) as watch:
        watch.result()
        watch.value = "breakpoint()"
        watch.write()
        watch.answer("p 6 * 7")
        assert "42" in watch.answer("continue")
        assert watch.result()[0] is True
        assert "no receipt" in watch.shown
