"""What a baseline entry of an agent excuses, and when it may go."""

from tests.acp.checking import check_fake


def check(project, *faults, update=False):
    return check_fake(project, *faults, model=False, options=["--update-baseline"] * update)


def test_another_way_to_break_a_listed_rule_fails(project):
    assert check(project, "bad-update", update=True).code == check(project, "bad-update").code == 0
    outcome = check(project, "bad-update", "no-current-value")
    assert (outcome.code, outcome.checks["ACP-SCHEMA-001"]["advisory"]) == (1, False)


def test_an_agent_that_stops_early_clears_no_entry(project):
    check(project, "extra-key", update=True)
    check(project, "no-session-id", update=True)
    assert "ACP-SCHEMA-002 => " in (project.root / "tiercel-baseline.txt").read_text()


def test_the_fixture_fails_on_a_symptom_that_is_not_listed(project):
    project.config('agent.mine.run = "tiercel acp fake --fault stdout-noise"')
    project.write("test_it.py", 'def test_it(agent):\n    agent.prompt("Hi")')
    entry, symptom = (
        "format 2\nacp mine: ACP-TRANSPORT-001",
        "The agent wrote a line to stdout that is not a message",
    )
    project.write("tiercel-baseline.txt", f"{entry} => something else")
    outcome = project.pytest()
    assert (outcome.code, f'add "ACP-TRANSPORT-001 => {symptom}"' in outcome.stdout) == (1, True), outcome
    project.write("tiercel-baseline.txt", f"{entry} => {symptom}")
    assert project.pytest().code == 0
