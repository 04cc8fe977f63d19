"""A real Qt WebEngine app, launched and attached, and the example that has one."""

import shutil

import pytest

from devtools.peers import ROOT
from tests.ui import peers
from tests.ui.awkward import CASES, REFUSED, outcome_of
from tests.ui.conftest import Drivers
from tests.ui.site import Site
from tests.ui.test_attach import kill
from tests.ui.test_bridge import ASKING, PAGES, asks_and_answers
from tiercel import expect
from tiercel.core.errors import Unproven
from tiercel.ui import UiError, desktop
from tiercel.ui.errors import Crashed, DialogOpen

EXAMPLE = ROOT / "examples/web-app"


def qt_app(url):
    return {"run": [str(peers.qt() / "python"), str(EXAMPLE / "window.py"), url], "preset": "qt"}


@pytest.fixture(scope="module")
def site():
    with Site() as served:
        yield served


@pytest.fixture(scope="module")
def qt(site, tmp_path_factory):
    with Drivers(tmp_path_factory.mktemp("qt")) as drivers:
        yield drivers, drivers.make(app={**qt_app(site.page("<title>Home</title>")), "restart": True})


@pytest.fixture
def ui(qt):
    with qt[1].open(qt[0].evidence) as opened:
        yield opened


@peers.isolated_with(peers.qt)
def test_awkward_pages(qt, site):
    def outcome(case):
        with qt[1].open(qt[0].evidence) as ui:
            if case.outcome == REFUSED:
                ui.set_default_timeout(0.2)
            return outcome_of(case, ui, expect, site, UiError)

    # Only a launched browser swallows a press that lands in another document.
    cases = {name: case for name, case in CASES.items() if not name.startswith("covered by a frame")}
    assert {name: outcome(case) for name, case in cases.items()} == {
        name: case.outcome for name, case in cases.items()
    }


@peers.isolated_with(peers.qt)
def test_native_dialogs_never_hang(ui, site):
    ui.goto(site.page(f"{PAGES['native']}{ASKING}<script>onbeforeunload = () => true; debugger</script>"))
    asks_and_answers(ui)
    ui.click("#confirm_")
    with pytest.raises(DialogOpen, match="Delete"):
        ui.js("1")
    ui.respond(False)
    ui.goto(site.page("<script>alert('As it loads')</script>"))
    assert ui.wait_modal().message == "As it loads"


@peers.isolated_with(peers.qt)
def test_raw_input_right_after_a_load_is_not_dropped(ui, site):
    for _ in range(5):
        ui.goto(site.page("<script>onclick = () => note('once')</script>"))
        ui.mouse.click(20, 20)
        assert ui.js("log") == ["once"]


@peers.isolated_with(peers.qt)
def test_what_qt_can_do(ui, site):
    ui.goto(site.page("<input type=file>"))
    ui.find("input").set_input_files(__file__)
    ui.set_viewport_size(500, 400)
    ui.emulate_media(color_scheme="dark")
    assert ui.js(
        "[$('input').files.length, innerWidth, matchMedia('(prefers-color-scheme: dark)').matches]"
    ) == [1, 500, True]
    assert ui.screenshot().startswith(b"\x89PNG")
    ui.add_cookies([{"name": "a", "value": "b"}])
    assert [cookie["name"] for cookie in ui.storage_state()["cookies"]] == ["a"]


@peers.isolated_with(peers.qt)
def test_what_qt_cannot_do_is_refused_clearly(ui):
    for step in (ui.expect_download().__enter__, ui.new_tab):
        with pytest.raises(Unproven, match="This target cannot"):
            step()


@peers.isolated_with(peers.qt)
def test_a_crash_fails_the_test_and_the_next_one_runs(qt):
    drivers, driver = qt
    with driver.open(drivers.evidence) as ui:
        kill(drivers.services[desktop.NAME])
        with pytest.raises(Crashed):
            expect(ui.find("never")).to_be_visible(timeout=600)
    with driver.open(drivers.evidence) as ui:
        expect(ui).to_have_title("Home")


@peers.isolated_with(peers.qt, peers.example_packages)
def test_the_example_passes_in_chromium_and_in_qt(project):
    shutil.copytree(
        EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules", ".tiercel")
    )
    shutil.copytree(peers.example_packages(), project.root / "node_modules", symlinks=True)
    outcome = project.tiercel(
        "run",
        "--json",
        env={"npm_config_offline": "true", "VIRTUAL_ENV": str(peers.qt().parent)},
        timeout=600,
    )
    assert outcome.code == 0, outcome
    counts = {name: len(outcome.layers[name]["checks"]) for name in ("unit", "js", "browser", "desktop")}
    assert counts == {"unit": 6, "js": 6, "browser": 7, "desktop": 7}
    assert project.processes() == []
