"""Running layers through the server, and the command itself."""

import json
import subprocess
import sys

import pytest

from tests.conftest import BIN
from tests.limits import WINDOWS, needs_browser
from tests.mcp.client import connect
from tests.programs import PYTHON
from tiercel import eventually
from tiercel.mcp import reports

CONFIG = """
[gate.live]
secrets = ["SHOP_PASS"]
env_file = ".env"

[layer.unit]
pytest = "test_sum.py"

[layer.slow]
run = ["{python}", "-c", "import time; time.sleep(600)", "endless"]

[profile.quick]
layers = ["unit"]
"""
TEST = """
def test_sum():
    print(open(".env").read(), "x" * 100_000)
    assert 1 + 1 == 3
"""


def endless(project):
    return [line for line in project.processes() if "endless" in line]


def test_from_red_to_verified_and_a_cancelled_run(project):
    project.config(CONFIG)
    project.write(".env", "SHOP_PASS=open-sesame-42")
    project.write("test_sum.py", TEST)
    with connect(project) as agent:
        tools = agent.portal.call(agent.client.list_tools).tools
        assert len(tools) == 10
        assert all(tool.description for tool in tools)
        prompts = agent.portal.call(agent.client.list_prompts).prompts
        assert [prompt.name for prompt in prompts] == ["planner", "generator", "healer"]
        told = agent.portal.call(agent.client.get_prompt, "generator", {"plan": "plans/cart.md"})
        assert "plans/cart.md" in told.messages[0].content.text

        assert "Call run_layers first" in agent.refusal("explain_failure")
        assert 'Did you mean "unit"?' in agent.refusal("run_layers", layers=["unti"])
        assert "has no layer" in agent.refusal("run_layers", layers=["unit", "--", "-k", "x"])
        assert "has no profile" in agent.refusal("verify", profile="--junit=x")

        ran = agent("run_layers", profile="quick")
        assert ran.startswith("Exit code 1")
        assert "unit: test_sum.py::test_sum" in ran
        for check in (None, "test_sum", "unit"):
            why = agent("explain_failure", check=check)
            assert "assert (1 + 1) == 3" in why
            assert "open-sesame" not in why
            assert len(why) < 21_000
        assert "Nothing like" in agent.refusal("explain_failure", check="test_other")

        project.write("test_sum.py", TEST.replace("== 3", "== 2"))
        assert agent("verify", layers=["unit"]).startswith("Exit code 3")
        assert agent("run_layers", layers=["unit"]).startswith("Exit code 0")
        assert agent("verify", profile="quick").startswith("Exit code 0")
        assert "Nothing failed" in agent("explain_failure")

        run = agent.portal.start_task_soon(agent.client.call_tool, "run_layers", {"layers": ["slow"]})
        eventually(lambda: endless(project), timeout=30)
        run.cancel()
        eventually(lambda: not endless(project), timeout=30)
        project.config("[layer.unit")
        assert "tiercel.toml" in agent.refusal("verify")
    eventually(lambda: project.processes() == [], timeout=30)


@pytest.mark.parametrize("leave", [lambda server: server.stdin.close(), subprocess.Popen.terminate])
def test_nothing_is_left_when_the_client_goes_in_mid_run(project, leave):
    project.config(CONFIG)
    project.write("test_sum.py")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "run_layers", "arguments": {"layers": ["slow"]}},
        },
    ]
    with project.start(BIN / "tiercel", "mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **one}).encode() + b"\n" for one in messages)
        server.stdin.flush()
        try:
            eventually(lambda: endless(project), timeout=30)
            leave(server)
            eventually(lambda: project.processes() == [], timeout=30)
        finally:
            server.kill()
        assert {json.loads(line)["jsonrpc"] for line in server.stdout} == {"2.0"}
    if WINDOWS:  # terminate is a hard kill there, after which the next run removes the scratch folder
        project.tiercel("stress", "-n", "1", "--", *PYTHON, "pass")
    eventually(lambda: list(project.temp.iterdir()) == [], timeout=30)


def test_without_the_sdk_help_works_and_serving_says_what_to_install(project):
    main = "import sys; sys.modules['mcp'] = None; from tiercel.commands.main import main; sys.exit(main())"
    assert "--project" in project.run(sys.executable, "-c", main, "mcp", "--help").stdout
    outcome = project.run(sys.executable, "-c", main, "mcp")
    assert (outcome.code, outcome.stdout) == (3, "")
    assert 'pip install ".[mcp]"' in outcome.stderr


def test_it_needs_a_project(project):
    assert "no tiercel.toml" in project.tiercel("mcp").stderr
    assert project.tiercel("mcp", "--project", "absent").code == 4


@needs_browser
def test_a_failed_ui_test_is_explained_by_the_useful_part_of_its_trace(project):
    project.config("[service.web]\nrun = '{python} -m http.server {port} --bind 127.0.0.1'")
    project.write(
        "index.html",
        """<button onclick="fetch('/orders', {method: 'POST'}).then(() => done.hidden = false)">Save</button>
        <p id=done hidden>Answered</p>
        <script>for (let n = 0; n < 300; n++) console.log("noise " + n)</script>"""
        + "<div>filler</div>" * 3000,
    )
    project.write(
        "test_ui.py",
        """
        from tiercel import expect
        def test_saves(ui, services):
            ui.goto(services["web"].url)
            ui.click("button")
            expect(ui.locator("#done")).to_be_visible()
            assert ui.locator("#done").text_content() == "Saved"
        """,
    )
    assert project.pytest().code == 1
    text, picture = reports.explain(project.root, "test_saves")
    trace = text.partition("trace.json\n")[2].partition("\n\n")[0]
    for part in ("(test_ui.py:5)", "! request: POST", "501", "Unsupported method", "test_ui.py:7: assert"):
        assert part in trace, text
    assert ("filler" in trace, trace.count("noise") <= 10, len(text) < 12_000) == (False, True, True), text
    assert picture.startswith(b"\x89PNG")
