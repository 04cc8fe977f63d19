"""`tiercel acp smoke`, with stand-ins on a PATH that has no real agent."""

import shlex

import pytest

from tests.limits import WINDOWS
from tiercel.acp.launch import FAKE
from tiercel.shell.plain import to_type

OPEN = {"ACP_SMOKE_REAL": "1"}


@pytest.fixture
def stand_in(project):
    project.env |= {"PATH": str(project.outside), "HOME": str(project.outside), "MY_LOGIN": "mine"}
    project.env["USERPROFILE"] = str(project.outside)
    project.env.pop("ACP_SMOKE_REAL", None)

    def write(name, *flags):
        path = project.outside / name
        path.write_text(f'#!/bin/sh\necho "$* $MY_LOGIN" > "$0.ran"\nexec {shlex.join([*FAKE, *flags])}\n')
        path.chmod(0o755)
        if WINDOWS:  # npm writes both files
            lines = [
                "@echo off",
                'set "SAID=%* %MY_LOGIN%"',
                '>"%~dpn0.ran" echo.%SAID%',
                to_type([*FAKE, *flags]),
            ]
            path.with_suffix(".cmd").write_text("\n".join(lines))
        return path.with_suffix(".ran")

    return write


def verdicts(outcome):
    return {id: check["verdict"] for id, check in outcome.checks.items()}


def test_only_the_fake_runs_while_the_gate_is_closed(project, stand_in):
    ran = [stand_in("goose"), stand_in("mine")]
    project.config('agent.mine.run = "mine"')
    outcome = project.tiercel("acp", "smoke", "--json")
    assert outcome.code == 0
    assert verdicts(outcome) == {"fake": "passed"} | dict.fromkeys(
        ("claude", "codex", "goose", "mine"), "skipped"
    )
    assert "ACP_SMOKE_REAL=1" in outcome.checks["goose"]["message"]
    assert not any(path.exists() for path in ran)


def test_the_presets_run_with_the_users_login_and_nothing_is_downloaded(project, stand_in):
    goose, claude, npx = stand_in("goose"), stand_in("claude-agent-acp"), stand_in("npx")
    project.config('agent.absent.run = "absent --acp"')
    outcome = project.tiercel("acp", "smoke", "--json", env=OPEN)
    assert outcome.code == 0
    assert verdicts(outcome) == dict.fromkeys(("fake", "claude", "goose"), "passed") | {
        "codex": "skipped",
        "absent": "skipped",
    }
    assert (goose.read_text(), claude.read_text(), npx.exists()) == ("acp mine\n", " mine\n", False)
    assert "npm install -g @agentclientprotocol/codex-acp" in outcome.checks["codex"]["message"]


def test_the_fakes_pass_does_not_stand_in_for_an_agent_that_is_owed(project, stand_in):
    project.config('agent.built.run = ["./target/agent"]\nagent.line.run = "absent --acp"')
    outcome = project.tiercel("acp", "smoke", "goose", "line", "--json", env=OPEN)
    assert (outcome.code, verdicts(outcome)) == (
        3,
        {"fake": "passed", "goose": "unproven", "line": "unproven"},
    )
    assert verdicts(project.tiercel("acp", "smoke", "--json", env=OPEN))["built"] == "unproven"


def test_a_failure_names_its_step(project, stand_in):
    stand_in("goose", "--fault", "orphan")
    stand_in("codex-acp", "--fault", "crash")
    stand_in("claude-agent-acp", "--login")
    stand_in("silent", "--script", "silent.toml")
    project.write("silent.toml", "[[turn]]\nsteps = []")
    project.config('agent.silent.run = "silent"')
    outcome = project.tiercel("acp", "smoke", "--json", env=OPEN)
    assert outcome.code == 1
    assert {id: (check["verdict"], check["step"]) for id, check in outcome.checks.items()} == {
        "fake": ("passed", "exit"),
        "claude": ("unproven", "session"),
        "codex": ("failed", "prompt"),
        "goose": ("failed", "exit"),
        "silent": ("failed", "prompt"),
    }
    assert not project.processes()
