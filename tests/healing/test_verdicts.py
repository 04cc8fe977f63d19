"""Beyond a change of spelling, a run with a heal is unproven until its patch is applied."""

import pytest

from tests.limits import needs_browser

pytestmark = needs_browser

TESTS = """
    import pytest

    def test_save(ui):
        ui.set_content("<button id=keep>Save</button>")
        ui.find("#store", "save button").click(force=True, timeout=0.2)

    @pytest.mark.depends("test_save")
    def test_later():
        assert True
"""
SCRIPT = """
    from tiercel.ui import launch

    with launch() as ui:
        ui.set_content("<button id=keep>Save</button>")
        ui.find("#store", "save button").click(force=True, timeout=0.2)
"""


def test_the_test_is_unproven_and_those_that_depend_on_it_run(project):
    project.config("[layer.e2e]\npytest = 'test_a.py'")
    tests = project.write("test_a.py", TESTS)
    plain = project.pytest("-n1")
    assert (plain.code, '"tiercel heal"' in plain.stdout, "2 passed, 1 error" in plain.stdout) == (
        1,
        True,
        True,
    ), plain
    run = project.tiercel("run", "--json")
    assert (run.code, [check["verdict"] for check in run.checks.values()]) == (3, ["unproven", "passed"]), run
    (project.root / ".tiercel/heals.json").unlink()  # as if the layer had run on another host
    assert project.tiercel("heal", "--apply").code == 0
    assert '"#keep"' in tests.read_text()
    assert project.tiercel("run").code == 0


@pytest.mark.parametrize("command", ["pytest test_a.py", "python script.py"])
def test_a_run_layer_is_unproven_too(project, command):
    project.config(f"[layer.e2e]\nrun = '{command}'")
    project.write("test_a.py", TESTS)
    project.write("script.py", SCRIPT)
    run = project.tiercel("run")
    assert (run.code, "A selector healed" in run.text) == (3, True), run
    assert project.tiercel("heal", "--apply").code == 0
    assert project.tiercel("run").code == 0


def test_a_script_on_its_own_does_not_exit_0(project):
    project.write("script.py", SCRIPT)
    run = project.run("python", "script.py")
    assert (run.code, "Unproven: A selector healed" in run.stderr) == (1, True), run


def test_a_team_may_accept_heals_but_they_do_not_verify(project):
    project.config("[layer.e2e]\npytest = 'test_a.py'\n[healing]\naccept = 'all'")
    project.write("test_a.py", TESTS)
    assert (project.tiercel("run").code, project.tiercel("verify").code) == (0, 3)


def test_advice_stays_advice(project):
    project.config("")
    project.write(
        "test_a.py", TESTS.replace("import pytest", "import pytest; pytestmark = pytest.mark.advisory")
    )
    run = project.pytest()
    assert (run.code, "advisory, unproven" in run.stdout) == (0, True), run


def test_a_check_of_absence_with_a_respelled_id_is_unproven_and_is_patched_too(project):
    project.config("[layer.e2e]\npytest = 'test_a.py'")
    project.write(
        "test_a.py",
        """
        from tiercel import expect

        def test_it_closes(ui):
            ui.set_content("<button id=close-me>Close</button>")
            ui.find("#closeMe").click(force=True, timeout=0.2)
            expect(ui.find("#closeMe")).to_be_hidden(timeout=0.2)
        """,
    )
    run = project.tiercel("run")
    assert (run.code, "test_a.py:7: #closeMe is now #close-me" in run.text) == (3, True), run
    assert project.tiercel("heal", "--apply").code == 0
    assert project.tiercel("run").code == 1


@pytest.mark.parametrize("command", ["pytest = 'test_a.py'", "run = 'pytest test_a.py'"])
@pytest.mark.parametrize(("then", "has_patch"), [("pass", True), ("pytest.skip()", False)])
def test_heal_is_offered_only_if_it_has_a_patch(project, command, then, has_patch):
    project.config(f"[healing]\naccept = 'all'\n[layer.e2e]\n{command}")
    tests = TESTS.replace('@pytest.mark.depends("test_save")', "").replace("0.2)", f"0.2); {then}")
    project.write("test_a.py", tests)
    run, verified = project.tiercel("run"), project.tiercel("verify")
    assert (run.code, verified.code, "a selector healed" in verified.text) == (0, 3, True), verified
    offers = ["tiercel heal" in one.text for one in (run, verified)]
    assert [*offers, '"#keep"' in project.tiercel("heal").text] == [has_patch] * 3, run
