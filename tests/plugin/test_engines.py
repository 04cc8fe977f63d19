"""Several engines in one run. No test here starts Firefox or WebKit."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from tests.limits import WINDOWS, needs_browser
from tiercel.config.tables import Quarantine
from tiercel.config.ui import Ui
from tiercel.ui.cdp.chromium import find_chromium
from tiercel.ui.screenshots import baselines

SUITE = """
import pytest

def test_plain(): pass

@pytest.mark.parametrize("size", [1, 2])
def test_sized(ui, size): pass

@pytest.mark.tiercel_depends("test_sized")
def test_after(ui): pass
"""


def ids(outcome):
    return [line.partition("::")[2] for line in outcome.stdout.splitlines() if "::" in line]


def test_ids_name_the_engine_only_if_there_are_several(project):
    project.write("test_it.py", SUITE)
    project.config('ui.browser = ["firefox", "webkit"]')
    one = ids(project.pytest("--co", "-q", "--tiercel-browser=webkit"))
    assert one == ["test_plain", "test_sized[1]", "test_sized[2]", "test_after"]
    each = ["test_sized[1-{}]", "test_sized[2-{}]", "test_after[{}]"]
    grouped = [name.format(engine) for engine in ("firefox", "webkit") for name in each]
    assert ids(project.pytest("--co", "-q")) == ["test_plain", *grouped]
    assert ids(project.pytest("--co", "-q", "test_it.py::test_after[webkit]")) == grouped[3:]


def test_an_app_has_one_engine_unless_the_option_asks_for_browsers(project):
    project.write("test_it.py", "def test_it(ui): pass")
    project.config('[ui]\nbrowser = ["firefox", "webkit"]\napp.run = "app"')
    assert ids(project.pytest("--co", "-q")) == ["test_it"]
    asked = project.pytest("--co", "-q", "--tiercel-browser=WebKit,chromium", "--tiercel-browser=webkit")
    assert ids(asked) == ["test_it[webkit]", "test_it[chromium]"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--tiercel-browser=firefx"], 'Did you mean "firefox"?'),
        (["--tiercel-browser=webkit", "--tiercel-target=app"], "drop --tiercel-target=app"),
    ],
)
def test_a_wrong_option(project, options, said):
    outcome = project.pytest(*options)
    assert (outcome.code, said in outcome.text) == (4, True), outcome


@needs_browser
def test_markers_a_missing_browser_and_a_test_that_cannot_be_repeated(project):
    table = '[ui]\nbrowser = ["chromium", "firefox"]\nprograms.firefox = "absent"'
    project.config(f'[layer.e2e]\npytest = "."\n{table}')
    project.write(
        "test_it.py",
        """
        import pytest

        def test_both(ui): assert ui.engine == "chromium"

        @pytest.mark.only_browser("chromium", "webkit", reason="it prints")
        def test_only(ui): pass

        @pytest.mark.skip_browser("firefox")
        def test_skip(ui): pass

        @pytest.mark.only_browser("chrome")
        def test_typo(ui): pass

        def test_late(request): request.getfixturevalue("ui")
        """,
    )
    checks = {id.partition("::")[2]: one for id, one in project.tiercel("run", "--json").checks.items()}
    assert [name for name, one in checks.items() if one["verdict"] == "passed"] == [
        f"test_{name}[chromium]" for name in ("both", "only", "skip")
    ]
    for name, verdict, said in (
        ("test_both[firefox]", "unproven", '[ui] programs.firefox is "absent"'),
        ("test_only[firefox]", "skipped", "only for chromium, webkit: it prints"),
        ("test_skip[firefox]", "skipped", "not for firefox"),
        ("test_typo[chromium]", "unproven", 'Did you mean "chromium"?'),
        ("test_late", "unproven", "cannot be repeated on chromium, firefox"),
    ):
        assert (checks[name]["verdict"], said in checks[name]["message"]) == (verdict, True), checks[name]


@needs_browser
def test_the_cache_sees_the_variable_and_the_program_behind_a_script(project):
    real = project.outside / "real"
    real.write_bytes(Path(shutil.which("sleep")).read_bytes())
    script = project.outside / "browser"
    script.write_text(f'#!/bin/sh\n"{real}" 60 3>&- 4>&- &\nexec "{find_chromium(None)}" "$@"')
    for program in (real, script):
        program.chmod(0o755)
    project.config('[layer.e2e]\npytest = "."')
    project.write("test_it.py", "def test_it(ui): assert ui.js('1')")
    env = {"TIERCEL_BROWSER": str(script)}
    assert project.tiercel("run", env=env).code == 0
    assert project.tiercel("verify", env=env).code == 0
    assert "$TIERCEL_BROWSER" in project.tiercel("verify", env={"TIERCEL_BROWSER": "webkit"}).text
    with real.open("ab") as updated:
        updated.write(b"new")
    assert "real changed" in project.tiercel("verify", env=env).text


@pytest.mark.parametrize(
    ("browser", "variable", "engines"),
    [
        (None, "", ("chromium",)),
        (None, "firefox,webkit", ("firefox", "webkit")),
        ("webkit", "firefox", ("webkit",)),
        ("/opt/firefox/google-chrome", "", ("chromium",)),
        ("bin/Firefox-ESR.exe", "", ("firefox",)),
    ],
)
def test_what_browser_means(monkeypatch, browser, variable, engines):
    monkeypatch.setenv("TIERCEL_BROWSER", variable)
    assert Ui(browser=browser).engines == engines


def test_a_quarantine_entry_without_an_engine_covers_each():
    def covered(entry):
        tests = ("t[1-firefox]", "t[1-webkit]", "t[2-webkit]")
        return [Quarantine(entry, "why", date.max).covers(test) for test in tests]

    assert (covered("t[1]"), covered("t[1-webkit]")) == ([True, True, False], [False, True, False])


def test_a_program_stays_with_its_engine(monkeypatch, tmp_path):
    monkeypatch.delenv("TIERCEL_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Ui(browser="chromium").program("chromium", tmp_path) is None
    usual, mine = (tmp_path / f"{name}{'.exe' * WINDOWS}" for name in ("chromium", "mine"))
    for program in (usual, mine):
        program.touch(0o755)
    assert Path(Ui(browser="chromium").program("chromium", tmp_path)) == usual
    settings = Ui(browser=f"./{mine.name}")
    assert Path(settings.on("chromium").program("chromium", tmp_path)) == mine
    assert settings.on("webkit").program("webkit", tmp_path) is None


@pytest.mark.parametrize(
    ("renderers", "found"), [({""}, {"1.linux.png"}), ({"firefox", "tauri"}, {"1.linux+firefox.png"})]
)
def test_only_the_baselines_of_the_engines_that_ran_are_unused(tmp_path, renderers, found):
    folder = baselines.folder_for(test_file := tmp_path / "test_it.py")
    for test in ("test_gone", "test_here"):
        (folder / test).mkdir(parents=True)
        for name in ("1.linux.png", "1.linux+firefox.png", "1.linux+webkit.png"):
            (folder / test / name).touch()
    unused = list(baselines.unused(test_file, {"test_here": True}, (), renderers))
    assert (len(unused), {path.name for path in unused}) == (2, found)
