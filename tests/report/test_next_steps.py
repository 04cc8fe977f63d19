"""Each command of "What to do next" is run, and must do what the step says."""

import pytest

from tests.report.test_html_command import embedded
from tests.sh_lines import in_shell
from tiercel.config.tables import Layer
from tiercel.core.verdicts import Check, LayerResult, Origin, Report, Verdict
from tiercel.report.html.next_steps import next_steps
from tiercel.report.html.remedies import Remedies

SNAPSHOTS = """
import pytest

@pytest.mark.parametrize("word", ["it's $HOME", "other"])
def test_says(cli, word):
    cli.run(open("said.txt").read()).assert_snapshot()
"""
FAILED_SCREENSHOT = Check("t.py::a", Verdict.FAILED, "If so, run pytest with --tiercel-update-screenshots.")


def page(project):
    return embedded(project.root / project.tiercel("report").stdout.strip())


def offered(project):
    """The commands of the latest report, by their steps' titles."""
    return {step["title"]: step.get("command") for step in page(project)["steps"]}


@pytest.mark.parametrize("command", ["tiercel run", "pytest -q"])
def test_a_checks_own_command_accepts_its_snapshot_and_no_other(project, command):
    project.config('[cli.say]\nrun = "echo"\n[layer.unit]\npytest = "."')
    project.write("test_say.py", SNAPSHOTS)
    project.write("said.txt", "hello")
    in_shell(project, command)
    (layer,) = (content := page(project))["layers"]
    in_shell(project, layer["checks"][0]["accept"])
    again, accept = (step["command"] for step in content["steps"])
    assert in_shell(project, again).code == 1
    assert [check["verdict"] for check in page(project)["layers"][0]["checks"]] == ["passed", "failed"]
    in_shell(project, accept)
    assert in_shell(project, again).code == 0


@pytest.mark.parametrize("command", ["tiercel run", "tiercel artifact check"])
def test_the_baseline_is_updated(project, command):
    project.config("""
        [artifact.app]
        path = "app.js"
        lacks = ["debugger"]
        [layer.artifact]
        run = "tiercel artifact check --json"
        results = "tiercel"
    """)
    project.write("app.js", "debugger")
    in_shell(project, command)
    again, update = offered(project).values()
    assert (again.startswith(command), in_shell(project, again).code) == (True, 1)
    in_shell(project, update)
    assert in_shell(project, again).code == 0
    assert ("Run the project's layers" in offered(project)) == (command != "tiercel run")


def test_after_a_partial_run_the_rest_is_run_and_only_then_verified(project):
    project.config(
        '[layer.lint]\nrun = "true"\n[layer.unit]\nrun = "true"\n[profile.lint]\nlayers = ["lint"]'
    )
    project.tiercel("run", "--profile", "lint")
    assert in_shell(project, offered(project)["Verify before you release"]).code == 0
    project.tiercel("run", "lint", "--", "x")
    (step,) = page(project)["steps"]
    assert step["detail"] == "Not run: unit. Run only in part: lint."
    in_shell(project, step["command"])
    (verify,) = offered(project).values()
    assert (verify, in_shell(project, verify).code) == ("tiercel verify", 0)


def test_a_test_that_passed_on_a_retry_is_listed_by_the_command_offered(project):
    project.config('[layer.unit]\npytest = ". --reruns 1"')
    project.write("test_a.py", "turns = iter(range(9))\ndef test_wobbly():\n    assert next(turns)")
    project.tiercel("run")
    assert "test_wobbly" in in_shell(project, offered(project)["Fix 1 flaky test"]).stdout


@pytest.mark.parametrize(
    "table", [Layer(run="make test"), Layer(run="pytest && make"), Layer(pytest=".", host="far"), None]
)
def test_no_command_is_offered_where_the_option_would_not_arrive(table):
    report = Report((LayerResult.of("e2e", [FAILED_SCREENSHOT], extra={"needs": []}),))
    _, accept = next_steps(report, Remedies(report, {"e2e": table} if table else {}))
    assert (accept.command, "--tiercel-update-screenshots" in accept.detail) == ("", True)


@pytest.mark.parametrize(
    ("command", "offers"),
    [
        (
            "tiercel acp check -- ./agent",
            ["tiercel acp check -- ./agent", "tiercel acp check --update-baseline -- ./agent"],
        ),
        ("tiercel acp check -- ./agent --key '***'", [""]),
        ("tiercel verify", ["tiercel run acp"]),
    ],
)
def test_a_standalone_commands_own_line(command, offers):
    report = Report((LayerResult.of("acp", [Check("rule", Verdict.FAILED)]),), origin=Origin(command, 1))
    assert [step.command for step in next_steps(report)] == offers


@pytest.mark.parametrize(
    ("run", "is_offered"), [("npm run e2e --", True), ("yarn run e2e", True), ("npm run e2e", False)]
)
def test_playwrights_snapshots_are_accepted_through_its_script(run, is_offered):
    check = Check("a.spec.ts::looks", Verdict.FAILED, "Error: A snapshot doesn't exist at a.png")
    report = Report((LayerResult.of("e2e", [check], extra={"needs": []}),))
    _, accept = next_steps(report, Remedies(report, {"e2e": Layer(run, results="playwright")}))
    assert accept.command == "tiercel run e2e -- --update-snapshots" * is_offered
