"""Firefox and WebKit under everything else that opens a browser."""

import os
import shutil

import pytest

from devtools.peers import debian_packages
from tests.mcp.client import SITE, connect
from tests.runner.test_spares import Watch
from tests.ui.peers import isolated_with
from tiercel import eventually

OTHERS = ["firefox", "webkit"]
ALL = '[ui]\nbrowser = ["chromium", "firefox", "webkit"]\ntimeout = "30s"\n'
LAYER = '[layer.e2e]\npytest = "."\n'


def browsers():
    debian_packages("firefox-esr", "webkit2gtk-driver", "xvfb")


@isolated_with(browsers)
def test_workers_the_cache_and_a_heal(project):
    project.config(f'{LAYER}workers = 2\ninputs = ["*.py"]\n{ALL}')
    project.write(
        "test_it.py",
        """
        from tiercel import expect
        from tiercel.ui import launch

        def test_it(ui):
            ui.set_content("<button id=save-btn onclick='this.remove()'>Save</button>")
            ui.find("#saveBtn").click(timeout="5s")
            expect(ui.role("button")).to_have_count(0)

        def test_launch_follows(ui):
            with launch() as other:
                assert other.js("navigator.userAgent") == ui.js("navigator.userAgent")
        """,
    )
    run = project.tiercel("run", "--json", timeout=600)
    assert [one["verdict"] for one in run.checks.values()] == ["passed"] * 6, run
    assert project.tiercel("heal").text.count('+    ui.find("#save-btn")') == 1
    assert (project.tiercel("heal", "--apply").code, project.tiercel("run", timeout=600).code) == (0, 0)
    assert "cached" in project.tiercel("run").text
    narrowed = project.tiercel("run", env={"PYTEST_ADDOPTS": "--tiercel-browser=chromium"})
    assert (narrowed.code, "PYTEST_ADDOPTS left some tests out" in narrowed.text) == (3, True), narrowed
    assert project.processes() == []


@isolated_with(browsers)
def test_a_playwright_suite(project):
    project.write(
        "test_it.py",
        """
        import os, pytest
        from playwright.sync_api import expect

        def test_it(page, browser, browser_type, browser_name, is_firefox):
            assert ("Firefox/" in page.evaluate("navigator.userAgent")) == is_firefox
            assert "Chrome/" not in page.evaluate("navigator.userAgent")
            assert browser.version[0].isdigit() and os.path.isfile(browser_type.executable_path)
            assert browser_type.name == browser_name
            page.set_content("<input>")
            page.get_by_role("textbox").fill("Ada")
            expect(page.get_by_role("textbox")).to_have_value("Ada")

        @pytest.mark.skip_browser("webkit")
        def test_skipped(page): pass
        """,
    )
    outcome = project.pytest(
        "--tiercel-playwright", "--browser=firefox", "--browser=webkit", "-v", timeout=600
    )
    assert "3 passed, 1 skipped" in outcome.text, outcome
    assert "test_skipped[webkit] SKIPPED" in outcome.text


@isolated_with(browsers)
def test_doctor_starts_each_engine_and_names_what_is_missing(project):
    project.config('[layer.e2e]\npytest = ". --tiercel-browser=webkit"\n[ui]\nbrowser = "firefox"')
    checks = project.tiercel("doctor", "--json", timeout=600).checks
    assert [checks[engine]["verdict"] for engine in OTHERS] == ["passed"] * 2, checks
    assert "chromium" not in checks
    (project.outside / "sh").symlink_to(shutil.which("sh"))
    checks = project.tiercel("doctor", "--json", env={"PATH": str(project.outside)}).checks
    for engine, package in (("firefox", "firefox-esr"), ("webkit", "xvfb")):
        assert (checks[engine]["verdict"], package in checks[engine]["message"]) == ("failed", True), checks
    assert project.processes() == []


@pytest.mark.parametrize("engine", OTHERS)
@isolated_with(browsers, cases=["engine"])
def test_an_agent_explores_and_writes_a_test(project, engine):
    project.write(
        "index.html", "<input aria-label=Name><button onclick='this.innerText = `Saved`'>Save</button>"
    )
    project.config(f'{SITE}[ui]\nbrowser = "{engine}"\ntimeout = "30s"')
    with connect(project) as agent:
        agent("open_app")
        agent.act("fill", 'textbox "Name"', "Ada")
        agent.act("click", 'button "Save"')
        agent("expect", claim="visible", name="Saved")
        agent("write_test", file="test_it.py", name="test_saving")
    assert "1 passed" in (outcome := project.pytest()).text, outcome
    assert project.processes() == []


@pytest.mark.parametrize("engine", OTHERS)
@isolated_with(browsers, cases=["engine"])
def test_watch_has_the_browser_open_unless_the_project_changes_its_environment(project, engine):
    conftest = "import builtins, os, psutil\nbuiltins.ahead = bool(psutil.Process().children())\n"
    project.write("conftest.py", conftest)
    value = "[__import__('builtins').ahead, ui.engine, ui.js('new Date(0).getTimezoneOffset()')]"
    with Watch(project, "ui", value, f'[ui]\nbrowser = "{engine}"', env={"TZ": "UTC"}) as watch:
        assert watch.result()[1]["value"] == [False, engine, 0]
        assert watch.again()[1]["value"] == [True, engine, 0]
        project.write("conftest.py", conftest + "os.environ['TZ'] = 'Asia/Tokyo'")
        assert watch.result()[1]["value"] == [True, engine, -540]
    eventually(lambda: not project.processes() and not os.listdir(project.temp), timeout=30)
