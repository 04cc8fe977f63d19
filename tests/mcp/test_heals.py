"""Listing and applying real heals through the server."""

from tests.limits import needs_browser
from tests.mcp.client import SITE, connect

pytestmark = needs_browser

PAGE = """<button id="ID" onclick="out.value = 'Saved'">Save note</button><output id="out"></output>"""
TEST = """
from tiercel import expect


def test_save(ui, services):
    ui.goto(services["site"].url)
    ui.find("#save", description="the Save note button").click()
    expect(ui.role("status")).to_have_text("Saved")
"""


def test_a_heal_is_listed_and_applied_but_only_inside_the_project(project):
    project.config(SITE + '[layer.e2e]\npytest = "test_save.py"\n[ui]\ntimeout = "3s"')
    project.write("index.html", PAGE.replace("ID", "save"))
    test = project.write("test_save.py", TEST)
    with connect(project) as agent:
        assert agent("run_layers").startswith("Exit code 0")
        assert "No test uses" in agent("list_heals")

        project.write("index.html", PAGE.replace("ID", "store"))
        assert agent("run_layers").startswith("Exit code 3")
        assert agent("verify").startswith("Exit code 3")
        assert "test_save.py:7: #save healed to " in agent("list_heals")

        helper = test.rename(project.root / "app.py")
        test.symlink_to(helper)
        assert "is not a test file" in agent.refusal("apply_heals")
        helper.replace(test)
        moved = test.rename(project.outside / test.name)
        test.symlink_to(moved)
        agent.call("apply_heals")
        assert moved.read_text() == TEST
        moved.replace(test)

        assert "This patch was applied" in agent("apply_heals")
        assert '"#save"' not in test.read_text()
        assert agent("run_layers").startswith("Exit code 0")
        assert agent("verify").startswith("Exit code 0")
