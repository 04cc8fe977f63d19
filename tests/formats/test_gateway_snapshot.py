"""Snapshots that `parity record` wrote in format 1. Each is an exchange file too."""

import shutil
from pathlib import Path

SAMPLE = Path(__file__).parent / "v1/gateway-snapshot"
CASE = "anthropic-messages/whole-call-stream.json"


def test_compare_judges_them_against_what_the_provider_said(project):
    shutil.copytree(SAMPLE, project.root, dirs_exist_ok=True)
    outcome = project.tiercel("parity", "compare", "old", "new", "--json")
    (group,) = outcome.layers["parity compare"]["groups"]
    assert (outcome.code, group["kind"], group["case"]) == (1, "regression", CASE)
    assert (group["expected"], group["old"], group["new"]) == ({"id": 42}, {"id": 42}, {})
    assert outcome.checks["anthropic-messages/trailing-comma.json"]["verdict"] == "passed"


def test_check_reads_one_as_an_exchange(project):
    outcome = project.tiercel("llm", "check", SAMPLE / "old" / CASE, "--json")
    (check,) = outcome.checks.values()
    call = {"id": "call_order", "name": "get_order", "arguments": {"id": 42}}
    assert (outcome.code, check["answer"]) == (0, {"text": "", "tool_calls": [call], "stop": "tool_use"})
