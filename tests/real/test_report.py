"""The report of each example, passing and failing. Screenshots to look at are left in pytest's tmp_path."""

import shutil
from pathlib import Path

import pytest

from tests.report.test_html_page import driver, show  # noqa: F401
from tiercel import expect

EXAMPLES = Path(__file__).parents[2] / "examples"
BREAKAGES = {
    "agent-hub": ("tiercel.toml", "hub.url}/index.json --yes", "hub.url}/missing.json --yes"),
    "cli": ("tests/test_journey.py", "== [note]", "== []"),
    "datasette": ("plugins/units.py", " ft", " feet"),
    "gateway": ("tiercel-baseline.txt", "tool-arguments", "mended"),
    "web-app": ("server.py", "store.delete(user, int(id))", "store.delete(user, -1)"),
}


@pytest.mark.parametrize("example", BREAKAGES)
def test_example(project, show, tmp_path, example):  # noqa: F811
    leftovers = shutil.ignore_patterns(".tiercel", "node_modules", "litellm")
    shutil.copytree(EXAMPLES / example, project.root, dirs_exist_ok=True, ignore=leftovers)
    if example == "gateway":
        project.tiercel("parity", "run", "--update-baseline")
    name, sound, broken = BREAKAGES[example]
    for passes in (True, False):
        run = project.tiercel("run", "--json", *["browser"] * (example == "web-app"), timeout=600)
        assert (run.code == 0) == passes, run
        ui = show(project)
        expect(ui.find("h1")).to_contain_text(run.json["verdict"])
        expect(ui.find(".layer .name")).to_have_text(list(run.layers))
        for scheme in ("light", "dark"):
            ui.emulate_media(color_scheme=scheme)
            ui.screenshot(tmp_path / f"{run.json['verdict']}-{scheme}.png", full_page=True)
        ui.js("for (let one; (one = document.querySelector('details:not([open])')); ) one.reveal()")
        expect(ui.find(".note").filter(has_text="Left out")).to_have_count(0)
        ui.set_viewport_size(400, 800)
        assert ui.js("document.documentElement.scrollWidth") <= 400
        ui.set_viewport_size(1280, 720)
        path = project.root / name
        path.write_text(path.read_text("utf-8").replace(sound, broken), "utf-8")
