"""`tiercel acp check`, as a user meets it."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.acp.checking import check_fake, failed, with_verdict
from tests.limits import WINDOWS
from tests.programs import interruptible, press_ctrl_c
from tiercel import eventually
from tiercel.acp.check.tool_calls import Job, call_for
from tiercel.acp.launch import FAKE, name_of
from tiercel.config.acp import Tools, ToolUse
from tiercel.llm.form import Tool
from tiercel.shell.commands import NATIVE

# It shares no code with Tiercel, reads nothing during a turn, and so cannot hear a cancel.
SIMPLE = """
import itertools, json, sys, time
numbers = itertools.count()
def send(**body):
    print(json.dumps({"jsonrpc": "2.0", **body}), flush=True)
for line in sys.stdin:
    try:
        request = json.loads(line)
        method, id, params = request["method"], request["id"], request["params"]
    except (ValueError, LookupError, TypeError):
        continue
    if method == "initialize":
        send(id=id, result={"protocolVersion": 1})
    elif method == "session/new":
        send(id=id, result={"sessionId": str(next(numbers))})
    elif method == "session/prompt":
        chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Hi"}}
        send(method="session/update", params={"sessionId": params["sessionId"], "update": chunk})
        ENDING
    else:
        send(id=id, error={"code": -32601, "message": "Method not found"})
"""


def check_simple(project, ending, *options):
    project.write("agent.py", SIMPLE.replace("ENDING", ending))
    return project.tiercel("acp", "check", "--json", *options, "--", sys.executable, "agent.py")


def test_without_a_model_the_rules_that_need_one_say_how_to_get_it(project):
    outcome = check_simple(project, 'send(id=id, result={"stopReason": "end_turn"})', "--junit", "acp.xml")
    assert outcome.code == 0, outcome
    assert list(outcome.layers) == ["acp agent.py"]
    cancel = outcome.checks["ACP-CANCEL-001"]
    assert (cancel["verdict"], cancel["level"], cancel["page"]) == ("skipped", "MUST", "prompt-turn")
    assert "{mock_llm.url}" in cancel["message"]
    info = outcome.checks["ACP-INIT-004"]
    assert (info["verdict"], info["advisory"], info["level"]) == ("failed", True, "SHOULD")
    assert len(ElementTree.parse(project.root / "acp.xml").findall(".//testcase")) == len(outcome.checks)


def test_without_a_model_a_turn_that_runs_on_is_still_caught(project):
    outcome = check_simple(project, 'time.sleep(0.5); send(id=id, result={"stopReason": "end_turn"})')
    assert outcome.code == 1
    assert "in each of 3 tries" in outcome.checks["ACP-CANCEL-001"]["message"]


def test_without_a_model_a_turn_that_is_cut_short_must_say_so(project):
    flags = ["--pause", "60", "--minimal", "--fault", "cancel-end-turn"]
    assert failed(project.tiercel("acp", "check", "--json", "--", *FAKE, *flags)) == {"CANCEL-001"}


@pytest.mark.parametrize(("code", "text"), [(-32000, "Log in first"), (-32603, "Connection refused")])
def test_an_agent_that_cannot_reach_its_model_is_unproven(project, code, text):
    outcome = check_simple(project, f'send(id=id, error={{"code": {code}, "message": "{text}"}})')
    assert outcome.code == 3
    assert text in outcome.checks["ACP-PROMPT-001"]["message"]


def test_a_reply_to_initialize_with_no_result(project):
    project.write(
        "agent.py", SIMPLE.replace(', result={"protocolVersion": 1}', "").replace("ENDING", "exit()")
    )
    outcome = project.tiercel("acp", "check", "--json", "--", sys.executable, "agent.py")
    assert {"INIT-001", "JSONRPC-002"} <= failed(outcome), outcome


def test_an_agent_that_demands_a_login_is_unproven(project):
    outcome = project.tiercel("acp", "check", "--json", "--", *FAKE, "--login")
    assert (outcome.code, failed(outcome)) == (3, set())
    assert "set authenticate to one of: fake" in outcome.checks["ACP-PROMPT-001"]["message"]
    assert {"INIT-001", "INIT-003", "AUTH-006"} <= with_verdict(outcome, "passed")


def test_a_mute_agent_shows_the_bytes_that_it_did_write(project):
    outcome = check_fake(project, "mute", "escape-bytes", model=False, options=["--timeout", "2s"])
    assert outcome.code == 1
    assert r"'\x1b]0;fake agent\x07', and no newline" in outcome.checks["ACP-INIT-001"]["message"]
    assert failed(outcome) == {"INIT-001", "JSONRPC-001", "TRANSPORT-001"}
    assert not project.processes()


def test_an_agent_that_dies_shows_its_stderr_without_secrets(project):
    program = "import os, sys; sys.exit('bad key ' + os.environ['API_KEY'] + os.environ.get('MINE', ''))"
    argv = ["acp", "check", "--json", "--env", "API_KEY", "--", sys.executable, "-c", program]
    outcome = project.tiercel(*argv, env={"API_KEY": "sk-0123456789", "MINE": "inherited"})
    check = outcome.checks["ACP-INIT-001"]
    assert "The agent ended (exit 1)" in check["message"]
    assert "bad key ***\n" in check["message"]
    assert (project.root / check["evidence"][1]).read_text() == "bad key ***\n"


@pytest.mark.parametrize("run", ['"no-such-agent --acp"', '["no-such-agent"]'])
def test_an_agent_that_is_not_there_is_unproven(project, run):
    project.config(f"agent.mine.run = {run}")
    outcome = project.tiercel("acp", "check")
    assert outcome.code == 3
    assert "no-such-agent" in outcome.text
    assert "67 rules\n    The agent did not start." in outcome.stdout


def test_the_baseline_and_a_shell_line(project):
    fault = "%FAULT%" if WINDOWS else "$FAULT"
    project.config(f'agent.mine.run = "cd . && tiercel acp fake --minimal --pause 0 {fault}"')
    outcome = project.tiercel("acp", "check", "--env", "FAULT=--fault=exit-noise", "--update-baseline")
    assert outcome.code == 0, outcome
    assert "<- 'Goodbye.'" in outcome.stdout
    assert "acp mine: ACP-TRANSPORT-001" in (project.root / "tiercel-baseline.txt").read_text()
    outcome = project.tiercel("acp", "check", "mine", "--json", "--env", "FAULT=--minimal")
    assert failed(outcome) == {"TRANSPORT-001"}  # and SIGTERM reached the agent, not our shell
    assert "Stale" in outcome.checks["ACP-TRANSPORT-001"]["message"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["mien"], 'Did you mean "mine"?'),
        (["mine", "--", "x"], "not both"),
        (["--timeout", "x"], "not a duration"),
    ],
)
def test_wrong_usage(project, arguments, said):
    project.config('agent.mine.run = "x"')
    outcome = project.tiercel("acp", "check", *arguments)
    assert (outcome.code, said in outcome.stderr) == (4, True), outcome


def test_an_interrupt_leaves_nothing_behind(project):
    argv = ["--fault", "cancel-ignored", "--fault", "orphan", "--model-url", "{mock_llm.url}"]
    with project.start(
        *interruptible("tiercel"), "acp", "check", "--", *FAKE, *argv, stderr=subprocess.PIPE
    ) as check:
        eventually(lambda: sum("time.sleep" in line for line in project.processes()) > 2, timeout=60)
        press_ctrl_c(project, check)
        assert (check.wait(30), check.stderr.read().splitlines()) == (130, [b"Interrupted."])
    eventually(lambda: not project.processes() and not list(project.temp.iterdir()))


def test_what_is_proven_of_an_agent_whose_tools_do_nothing(project):
    flags = ["--minimal", "--model-url", "{mock_llm.url}"]
    project.config(f"""
        [agent.mine]
        run = {json.dumps([*FAKE, *flags])}
        tools.write = {{ name = "write_file", arguments = {{ wrong = "{{path}}" }} }}
        tools.read = {{ name = "read_file", arguments = {{ wrong = "{{path}}" }} }}
    """)
    outcome = project.tiercel("acp", "check", "--json")
    assert (outcome.code, failed(outcome)) == (0, set()), outcome
    files = outcome.checks["ACP-CLIENTCAP-001"]
    assert (files["verdict"], "had no effect" in files["message"]) == ("skipped", True)
    assert {"PERMISSION-001", "BLOCK-001"} <= with_verdict(outcome, "passed")  # by its shell


def test_names():
    assert name_of(["/usr/bin/python3.11", "-u", "src/agent.py"]) == "agent.py"
    assert name_of(["goose", "acp"]) == name_of(["npx.cmd", "goose.exe"]) == "goose"


def tool(name, **properties):
    kinds = {key: kind if isinstance(kind, dict) else {"type": kind} for key, kind in properties.items()}
    return Tool(name, schema={"properties": kinds, "required": list(kinds)})


def test_tools_are_picked_by_their_schemas():
    offered = [
        tool("delete", path="string"),
        tool("exit_plan_mode", plan="string"),
        tool("put", filePath="string", content="string", force="boolean"),
        tool("local_shell", command="array", why="string"),
    ]
    write = call_for(Job("write", "/a", "b"), offered, Tools())
    assert write == {"name": "put", "arguments": {"filePath": "/a", "content": "b", "force": False}}
    assert call_for(Job("shell", command="ls"), offered, Tools())["arguments"]["command"] == [
        *NATIVE.start,
        "ls",
    ]
    assert call_for(Job("read", "/a"), offered, Tools()) is None
    assert call_for(Job("plan", entries=(("a", "pending"),)), offered, Tools()) is None
    item = {"properties": {"id": {"type": "string"}, "next": {"$ref": "#/$defs/Item"}}, "required": ["id"]}
    entries = {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Item"}}, {"type": "null"}]}
    todo = tool("todo", action={"enum": ["read", "write"]}, todos=entries)
    todo.schema["$defs"] = {"Item": item}
    assert call_for(Job("plan", entries=(("a", "pending"),)), [todo], Tools())["arguments"] == {
        "action": "write",
        "todos": [{"id": "a", "status": "pending"}],
    }
    chosen = Tools(write=ToolUse("delete", {"files": [{"to": "{path}", "with": "{text}"}]}))
    assert call_for(Job("write", "/a", "b"), offered, chosen)["arguments"] == {
        "files": [{"to": "/a", "with": "b"}]
    }
