"""The commands of "What to do next" that need a browser, or @playwright/test."""

from tests.real.test_playwright_runners import CHROMIUM, suite
from tests.report.test_next_steps import offered
from tests.sh_lines import in_shell

HEALED = """
def test_renamed(ui):
    ui.set_content("<button id=save-btn>Save</button>")
    ui.set_default_timeout("2s")
    ui.find("#saveBtn").click()
    assert open("said.txt").read() == "yes"
"""


def test_a_changed_screenshot_is_accepted_and_a_failed_test_offers_no_heal(project):
    project.config('[layer.e2e]\npytest = "."')
    looks = "def test_looks(ui):\n    ui.set_content('Hi')\n    expect(ui).to_match_screenshot()"
    project.write("test_ui.py", f"from tiercel import expect\n{looks}\n{HEALED}")
    project.write("said.txt", "no")
    assert "tiercel heal" not in project.tiercel("run").text
    steps = offered(project)
    assert "tiercel heal" not in steps.values()
    assert "No test uses a healed selector" in project.tiercel("heal").stderr
    in_shell(project, steps["Or accept the new screenshots of 1 test in e2e"])
    project.write("said.txt", "yes")
    assert in_shell(project, steps["Fix 1 check in e2e"]).code == 0
    steps = offered(project)
    assert list(steps) == ["Review the healed selectors in 1 test"]
    assert '+    ui.find("#save-btn")' in in_shell(project, *steps.values()).stdout


def test_playwrights_missing_and_changed_snapshots_are_accepted(project):
    tests = """
        import { readFileSync } from "fs";
        const said = readFileSync("said.txt", "utf8");
        test("prints", () => expect(said).toMatchSnapshot());
        test("looks", async ({ page }) => {
          await page.setContent(`<h1>${said}</h1>`);
          await expect(page).toHaveScreenshot();
        });"""
    suite(project, tests, f"use: {{ launchOptions: {{ executablePath: '{CHROMIUM}' }} }}")
    for said in ("first", "second"):
        project.write("said.txt", said)
        assert project.tiercel("run").code != 0
        in_shell(project, offered(project)["Or accept the new snapshots of 2 tests in e2e"])
        assert project.tiercel("run").code == 0
