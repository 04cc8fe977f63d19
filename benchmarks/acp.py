"""The ACP client, the fake and the check, beside the official Python SDK.

Start-up is from the spawn to the reply to `initialize`, read by the same few lines for both agents.
Reading is from the prompt to its reply, with the fake sending the same updates to both clients; each decodes
and validates every message, and keeps it. The check is the whole command, with a scripted model. With --real,
it also checks opencode and qwen-code, offline, and divides by each one's cold start.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from devtools.isolation import isolated
from devtools.peers import python_env
from devtools.timing import row, show, speed_row
from tiercel.acp.client import AgentClient
from tiercel.acp.launch import Launch

SDK = "agent-client-protocol==1.2.0"
PEERS = Path(__file__).with_name("acp_peers")
TIERCEL = str(Path(sys.executable).with_name("tiercel"))
FAKE = (TIERCEL, "acp", "fake")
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


def check_real_agents(folder):
    from tests.real.test_agents import MOST_START_UPS, opencode, qwen

    for agent in (opencode, qwen):
        (folder / "tiercel.toml").write_text(agent())
        seconds, layer = check(isolated([TIERCEL, "acp", "check", "--json"], home=folder), folder)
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
    if "--real" in sys.argv:
        check_real_agents(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
