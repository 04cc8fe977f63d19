"""Each rule has a fault of the fake that trips it, and the sound fake passes them all."""

import json
import re

import pytest

from devtools.peers import ROOT
from tests.acp.checking import NEVER_HERE, check_fake, failed, with_verdict
from tiercel.acp.fake.faults import FAULTS
from tiercel.acp.launch import FAKE
from tiercel.acp.rules import RULES

# Faults that do not hide one another, and the further rules that they really break.
GROUPS = {
    """stdout-noise double-reply answers-notification unknown-method-code cancel-request-error bad-params-code
    ignores-non-request extra-key bare-custom-method echoes-version no-agent-info terminal-login ignores-mcp
    wrong-cwd early-update accepts-unknown-session load-forgets resume-replays close-fails list-ignores-cwd
    accepts-bad-cursor delete-absent-fails partial-options boolean-option rejects-links relative-path
    rejects-images rejects-audio rejects-resources hides-token-limit cancel-race late-update
    broken-after-error unannounced-tool ignores-refusal unoffered-elicitation keeps-terminal partial-plan
    """: set(),
    """bad-utf8 short-lines dies-on-broken-json dies-on-notification wrong-version rejects-mcp load-late
    close-keeps-working no-current-value broken-after-cancel same-tool-id permission-blocks
    """: {"LOAD-001", "SCHEMA-001"},
    """multi-line ignores-custom-request rejects-terminal-client cancel-leaves-work awaits-custom-request
    unoffered-files""": {"TRANSPORT-001", "JSONRPC-004"},
    "bad-update unoffered-terminal orphan": {"LINE-001", "SHUTDOWN-001"},
    "wrong-session": {"TOOL-001"},
    "same-session-id text-version bad-stop-reason": {"SCHEMA-001", "INIT-003"},
    "result-and-error no-session-id": {"SCHEMA-001"},
    "login-forgotten": set(),
    "login-code": set(),
}


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.split()[0])
def test_faults_trip_their_rules_and_no_other(project, group):
    outcome = check_fake(project, *group.split())
    assert failed(outcome) == ({FAULTS[fault][0] for fault in group.split()} | GROUPS[group]) - NEVER_HERE
    assert not project.processes()
    assert not list(project.temp.iterdir())
    assert [path.name for path in project.root.iterdir()] == [".tiercel"]


def test_every_rule_has_a_fault():
    ids = {id.removeprefix("ACP-") for id in RULES}
    assert {rule for rule, _ in FAULTS.values() if rule} == ids
    assert {FAULTS[fault][0] for group in GROUPS for fault in group.split()}.union(*GROUPS.values()) == ids


def test_the_sound_fake_passes_every_rule(project):
    project.config(f"""
        [agent.fake]
        run = {json.dumps([*FAKE, "--login", "--model-url", "{mock_llm.url}"])}
        authenticate = "fake"
    """)
    outcome = project.tiercel("acp", "check", "--json")
    assert outcome.code == 0
    assert with_verdict(outcome, "skipped") == NEVER_HERE
    assert len(with_verdict(outcome, "passed")) == len(RULES) - len(NEVER_HERE), outcome
    assert {path.name for path in project.root.glob(".tiercel/runs/*/*")} == {"command", "report.json"}


def test_what_is_legal_is_not_reported(project):
    outcome = check_fake(project, *(fault for fault, (rule, _) in FAULTS.items() if not rule))
    assert (outcome.code, failed(outcome)) == (0, set()), outcome
    assert "which is legal" in outcome.checks["ACP-LINE-001"]["message"]


def test_the_manual_lists_every_rule():
    page = (ROOT / "docs/reference/acp-rules.md").read_text()
    listed = re.findall(r"^\| `(ACP-\S+)` \| (\w+) \| (\S+)", page, re.MULTILINE)
    assert listed == [(rule.id, rule.level, rule.page) for rule in RULES.values()]
