"""Healing as users meet it: pytest, the runner, the memory's file and `tiercel heal`."""

import json
from pathlib import Path

from tests.limits import needs_browser

pytestmark = needs_browser

TESTS = """
    import os
    from pathlib import Path

    def test_save(ui):
        ui.goto(Path(os.environ["OUTSIDE"], "page.html"))
        ui.set_default_timeout(os.environ.get("WAIT", "20s"))
        ui.find("#saveBtn").click(force=True)
        ui.find('#ok', "the main action").click(force=True)
        assert ui.title() == "published"
"""
PAGE = """<button id={}>Save</button><p>{}
<button id={} name=go onclick="document.title = 'published'">Publish</button><button>Cancel</button>"""
OLD, NEW = PAGE.format("saveBtn", "", "ok"), PAGE.format("save-btn", "", "publish")
QUICK = {"WAIT": "0.3s"}


def test_from_a_green_run_through_heals_to_a_patch(project):
    project.config("[layer.e2e]\npytest = 'e2e'")
    tests, page = project.write("e2e/test_a.py", TESTS), project.outside / "page.html"
    page.write_text(OLD)
    assert project.tiercel("run").code == 0
    memory = project.root / "e2e/__locators__/test_a.json"
    remembered = memory.read_text()
    assert json.loads(remembered)["format"] == 1
    assert project.tiercel("verify").code == 0

    page.write_text(NEW)
    run = project.tiercel("run", "--json", env=QUICK)
    assert run.code == 3, run
    heals = run.checks["e2e/test_a.py::test_save"]["heals"]
    assert [(one["old"], one["new"], one["file"], one["line"]) for one in heals] == [
        ("#saveBtn", "#save-btn", "e2e/test_a.py", 8),
        ("#ok", "#publish", "e2e/test_a.py", 9),
    ]
    assert all(Path(one["picture"]).read_bytes().startswith(b"\x89PNG") for one in heals)
    assert memory.read_text() == remembered
    assert project.tiercel("verify").code == 3

    (project.root / ".tiercel/heals.json").unlink()  # as if the layer had run on another host
    before, shown = tests.read_text(), project.tiercel("heal")
    assert (shown.code, tests.read_text()) == (0, before)
    assert """+    ui.find('#publish', "the main action")""" in shown.stdout
    assert project.tiercel("heal", "--apply").code == 0
    assert tests.read_text() == before.replace("#saveBtn", "#save-btn").replace("#ok", "#publish")
    assert "No test uses a healed selector" in project.tiercel("heal").text
    assert project.tiercel("run").code == 0
    assert project.tiercel("verify").code == 0
    assert [one["key"]["selector"] for one in json.loads(memory.read_text())["locators"]] == ["#publish"]


def test_plain_pytest_under_xdist_remembers_reports_and_forgets(project):
    project.write("test_a.py", TESTS)
    page, memory = project.outside / "page.html", project.root / "__locators__/test_a.json"
    page.write_text(OLD.replace("published", "broken"))
    assert project.pytest().code == 1
    assert not memory.exists()
    page.write_text(OLD)
    assert project.pytest("-n1").code == 0
    stamp = memory.stat().st_mtime_ns

    page.write_text(NEW)
    healed = project.pytest("-n1", env=QUICK)
    assert healed.code == 1, healed
    assert "test_a.py:9: #ok healed to #publish, by memory" in healed.stdout
    assert project.tiercel("heal", "--json").checks["test_a.py:8"]["new"] == "#save-btn"
    assert "1 passed" in project.pytest(env={"WAIT": "500s"}).stdout  # found once, so it does not wait again

    page.write_text(OLD.replace("<p>", "<p style='margin: 90px'>"))
    assert "healed" not in project.pytest().stdout
    assert memory.stat().st_mtime_ns == stamp
    assert project.tiercel("heal").stdout == ""


def test_healing_can_be_turned_off(project):
    project.config("[healing]\nenabled = false")
    project.write("test_a.py", TESTS)
    (project.outside / "page.html").write_text(NEW)
    run = project.pytest(env=QUICK)
    assert (run.code, "Could not click #saveBtn" in run.stdout) == (1, True)


def test_the_judge_is_asked_only_if_it_is_turned_on(project):
    judge = """
        [judge]
        url = "{mock_llm.url}"
        model = "scripted"
        protocol = "openai-chat"
        [[mock_llm.reply]]
        text = '{"answer": "1"}'
        repeat = true
    """
    project.write(
        "test_a.py",
        """
        def test_save(ui, mock_llm):
            ui.set_content("<button id=keep>Keep</button>")
            try:
                ui.find("#gone", "save button").click(force=True, timeout=0.3)
            finally:
                print("asked", len(mock_llm.requests))
        """,
    )
    project.config(judge)
    off = project.pytest("-s")
    assert (off.code, "asked 0" in off.stdout) == (1, True), off
    project.config(f"{judge}    [healing]\n        judge = true\n        accept = 'all'")
    on = project.pytest("-s")
    assert (on.code, "asked 1" in on.stdout, "#gone healed to #keep, by judge" in on.stdout) == (
        0,
        True,
        True,
    ), on


ODD_NAMES = """
    import pytest
    from tiercel import expect

    @pytest.mark.parametrize("name", ["it's \\"保存\\" a/b.c::d"])
    def test_保存(ui, name, tmp_path):
        page = tmp_path / "it's \\"页\\" #1.html"
        page.write_text("<meta charset=utf-8><button id=保存-键>保存</button><input type=file>", "utf-8")
        ui.goto(page)
        ui.find("input", name).set_input_files(page)
        assert ui.js("document.querySelector('input').files[0].name") == page.name
        assert ui.find("#保存键").text_content(timeout=0.1) == "保存"
        expect(ui.find("button")).to_match_screenshot(name, timeout=20)
"""


def test_names_with_spaces_quotes_and_chinese(project):
    tests = project.write("""it's "测 试"/test_it's "测 试".py""", ODD_NAMES)
    first = project.pytest("--tiercel-update-screenshots")
    assert (first.code, "#保存键 healed to #保存-键" in first.stdout) == (0, True), first
    assert len([*tests.parent.glob("__screenshots__/*/*/*.png"), *tests.parent.glob("__locators__/*")]) == 2
    project.config("")
    assert project.tiercel("heal", "--apply").code == 0
    again = project.pytest()
    assert (again.code, "heal" in again.stdout, "No test uses" in again.stdout) == (0, False, False), again
