"""The ACP client, the fake and the check, beside the official Python SDK.

Start-up is from the spawn to the reply to `initialize`, read by the same few lines for both agents. Reading
is from the prompt to its reply, with the fake sending the same updates to both clients; each decodes and
validates every message, and keeps it. The check is the whole command, with a mock LLM server. opencode and
qwen-code are checked once each, and the time is divided by the agent's cold start in that run. The suite is
all of pytest, with a fresh fake for each test. Everything runs offline, in a network namespace.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from devtools.isolation import is_isolated, isolated
from devtools.peers import ROOT, python_env
from devtools.timing import growth_row, row, show, speed_row
from tests.real.test_agents import MOST_START_UPS, opencode, qwen
from tiercel.acp.client import AgentClient
from tiercel.acp.launch import Launch

SDK = "agent-client-protocol==1.2.0"
PEERS = Path(__file__).with_name("acp_peers")
TIERCEL = str(Path(sys.executable).with_name("tiercel"))
FAKE = (TIERCEL, "acp", "fake")
QUICK = (*FAKE, "--pause", "0")
SDK_WITH_PYTEST = ("acp-sdk-pytest", SDK, "pytest")
SUITE = """
import os, pytest

@pytest.mark.parametrize("number", range(int(os.environ["TESTS"])))
def test_answer(agent, number):
    assert agent.prompt(f"Hi {number}").text == f"Fake response to: Hi {number}"
"""
HELLO = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": 1}}


def medians(contenders, rounds):
    """Like `side_by_side`, for contenders that time the part which counts by themselves."""
    seconds = [[contender() for contender in contenders] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*seconds[1:], strict=True)]


def start_up(*argv):
    began = time.perf_counter()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as agent:
        agent.stdin.write(json.dumps(HELLO).encode() + b"\n")
        assert json.loads(agent.stdout.readline())["result"]["protocolVersion"] == 1
        seconds = time.perf_counter() - began
        agent.stdin.close()
    return seconds


def we_read(number, folder):
    with AgentClient(Launch(FAKE, folder, {}), folder, timeout=120) as client:
        session = client.new_session()
        began = time.perf_counter()
        turn = session.prompt(f"/flood {number}")
        seconds = time.perf_counter() - began
        assert len(turn.updates) == number
        assert not client.violations
    return seconds


def sdk_reads(python, number):
    argv = [python, PEERS / "sdk_client.py", json.dumps([f"/flood {number}"]), *FAKE]
    turn = json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)
    assert turn["chunks"] == number
    return turn["seconds"]


def check(argv, folder):
    began = time.perf_counter()
    report = json.loads(subprocess.run(argv, cwd=folder, stdout=subprocess.PIPE).stdout)
    return time.perf_counter() - began, report["layers"][0]


def suite(python, path, number, folder):
    env = os.environ | {"TESTS": str(number), "AGENT": json.dumps(QUICK)}
    options = [
        "-q",
        "-c",
        os.devnull,
        "--rootdir=.",
        "-pno:cacheprovider",
        "-pno:hypothesispytest",
        "-pno:anyio",
    ]
    began = time.perf_counter()
    ran = subprocess.run([python, "-m", "pytest", *options, path], cwd=folder, env=env, capture_output=True)
    assert f"\n{number} passed".encode() in ran.stdout, ran.stdout
    return time.perf_counter() - began


def time_the_fixture(folder):
    (folder / "tiercel.toml").write_text(f"agent.mine.run = {json.dumps(QUICK)}")
    (folder / "test_it.py").write_text(SUITE)
    ours, theirs = medians(
        [
            lambda: suite(sys.executable, "test_it.py", 5, folder),
            lambda: suite(python_env(*SDK_WITH_PYTEST) / "python", PEERS / "sdk_suite.py", 5, folder),
        ],
        2,
    )
    speed_row("agent fixture: a suite of 5 tests", ours, "pytest with the SDK", theirs, 2)
    growth_row("agent fixture: a suite of 5 tests", ours, suite(sys.executable, "test_it.py", 50, folder))


def smoke(number, folder):
    names = [f"agent{one}" for one in range(number)]
    (folder / "tiercel.toml").write_text(
        "\n".join(f"agent.{name}.run = {json.dumps(QUICK)}" for name in names)
    )
    seconds, layer = check(["env", "ACP_SMOKE_REAL=1", TIERCEL, "acp", "smoke", *names, "--json"], folder)
    assert [one["verdict"] for one in layer["checks"]] == ["passed"] * (number + 1)
    return seconds


def check_real_agents(folder):
    for agent in (opencode, qwen):
        (folder / "tiercel.toml").write_text(agent())
        seconds, layer = check([TIERCEL, "acp", "check", "--json"], folder)
        verdicts = [one["verdict"] for one in layer["checks"]]
        assert "unproven" not in verdicts, layer["reason"]
        assert verdicts.count("passed") > 45
        ratio, start = seconds / layer["start_up_seconds"], f"one start {show(layer['start_up_seconds'])}"
        target = f"at most {MOST_START_UPS}", ratio <= MOST_START_UPS
        row(f"acp check of {agent.__name__}", show(seconds), start, f"{ratio:.1f} starts", *target)


def main(folder):
    python = python_env("acp-sdk", SDK) / "python"
    ours, theirs = medians([lambda: start_up(*FAKE), lambda: start_up(python, PEERS / "sdk_agent.py")], 9)
    speed_row("acp fake: answer initialize", ours, "SDK agent", theirs, 2)
    for number, rounds in ((1000, 3), (100_000, 2)):
        ours, theirs = medians(
            [lambda n=number: we_read(n, folder), lambda n=number: sdk_reads(python, n)], rounds
        )
        speed_row(f"ACP client: read {number:,} updates", ours, "SDK client", theirs, 2)
    seconds, layer = check(
        [TIERCEL, "acp", "check", "--json", "--", *FAKE, "--model-url", "{mock_llm.url}"], folder
    )
    assert layer["verdict"] == "passed"
    row("acp check of the fake", show(seconds), "", layer["reason"], "under 5 s", seconds < 5)
    time_the_fixture(folder)
    growth_row("acp smoke: 3 agents", smoke(3, folder), smoke(30, folder))
    check_real_agents(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        if is_isolated():
            main(Path(temporary))
        else:
            _ = python_env("acp-sdk", SDK), python_env(*SDK_WITH_PYTEST), opencode(), qwen()  # while online
            kept = {name: os.environ[name] for name in ("TIERCEL_PEERS",) if name in os.environ}
            command = isolated([sys.executable, "-m", "benchmarks.acp"], home=Path(temporary), env=kept)
            sys.exit(subprocess.run(command, cwd=ROOT).returncode)
