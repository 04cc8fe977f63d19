"""The official Python SDK, at each end of the wire."""

import json

from benchmarks.acp import FAKE, PEERS, SDK
from devtools.isolation import rerun_isolated
from devtools.peers import python_env


def test_an_agent_on_the_sdk_passes(request, project):
    python = python_env("acp-sdk", SDK) / "python"
    if rerun_isolated(request):
        return
    outcome = project.tiercel("acp", "check", "--json", "--", python, PEERS / "sdk_agent.py")
    assert outcome.code == 0, outcome
    assert outcome.checks["ACP-CANCEL-001"]["verdict"] == "passed"
    advice = {id for id, check in outcome.checks.items() if check["verdict"] in ("failed", "unproven")}
    assert advice <= {"ACP-SESSION-004", "ACP-INFO-PARSE-001", "ACP-INFO-INVALIDREQ-001"}, outcome


def test_the_sdks_client_works_with_the_fake(request, project):
    python = python_env("acp-sdk", SDK) / "python"
    if rerun_isolated(request):
        return
    prompts = json.dumps(["Hello", None, "/write a.txt some text", "/plan", "/stall"])
    outcome = project.run(python, PEERS / "sdk_client.py", prompts, *FAKE, "--report", "faults.jsonl")
    assert (outcome.code, outcome.stderr) == (0, "")
    hello, loaded, write, plan, stall = map(json.loads, outcome.stdout.splitlines())
    assert (hello["text"], hello["chunks"], hello["stop"]) == ("Fake response to: Hello", 4, "end_turn")
    assert (loaded["text"], loaded["kinds"][0]) == (hello["text"], "user_message_chunk")
    assert (write["written"], write["kinds"][:2]) == (
        {"a.txt": "some text"},
        ["tool_call", "tool_call_update"],
    )
    assert plan["kinds"] == ["plan"]
    assert stall["stop"] == "cancelled"
    assert (project.root / "faults.jsonl").read_text() == ""
