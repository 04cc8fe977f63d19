"""Nothing that an agent sends breaks the client, and nothing that a client sends breaks the fake."""

import json
import subprocess
from functools import cache
from pathlib import Path
from random import Random

from tests.acp.mutation import damage, mutate
from tests.limits import WINDOWS
from tiercel.acp import schema
from tiercel.acp.client import AgentClient
from tiercel.acp.fake.script import read_script
from tiercel.acp.framing import Framer
from tiercel.acp.host import Host
from tiercel.acp.launch import FAKE, Launch
from tiercel.acp.monitor import Monitor
from tiercel.acp.traffic import Findings
from tiercel.core.errors import UsageError
from tiercel.process import scratch

SCRIPT = (Path(__file__).parents[1] / "formats/v1/fake-agent/turns.toml").read_bytes()


@cache
def conversation():
    folder = scratch.new_folder()
    with AgentClient(Launch((*FAKE, "--pause", "0"), folder, {}), folder) as client:
        client.initialize(files=True)
        session = client.new_session()
        for prompt in ("Hi", "/plan", "/write a.txt text", "/read a.txt"):
            session.prompt(prompt, permissions="allow")
        session.start("/stall").cancel().wait()
        session.request("session/set_config_option", configId="mode", value="auto")
        session.request("session/set_mode", modeId="ask")
        client.request("session/list")
        command = "hostname" if WINDOWS else "/bin/true"
        server = {"name": "a", "command": command, "args": [], "env": [{"name": "A", "value": "b"}]}
        client.load_session(session.id, mcp_servers=[server])
        session.request("session/close")
    return folder, client.transcript


def line_of(message, random, share):
    if (chance := random.random()) > share:
        return message.raw + b"\n"
    if chance < share / 4:
        return damage(message.raw + b"\n", random)
    return json.dumps(mutate(message.body, random)).encode() + b"\n"


def an_agent(random):
    """A sound conversation with some messages changed, through the framer, the rules and the host."""
    folder, messages = conversation()
    findings, host = Findings(), Host(folder, {})
    framer, monitor, messages = Framer(findings), Monitor(findings), list(messages)
    messages.insert(random.randrange(len(messages)), random.choice(messages))
    for original in messages:
        if original.sender == "client":
            monitor.sent(original)
            continue
        for message in filter(lambda one: one.body, framer.feed(line_of(original, random, 0.3), 0)):
            monitor.received(message)
            method = str(message.body.get("method"))
            if method in host.methods:
                expected = schema.type_of("client", method, "Request")
                assert schema.error_in(expected, message.params, "params") or host.answer(message)
    return {str(finding) and finding.rule.id for finding in findings.all()}


def a_client(random, rounds=20):
    """The fake lives through it, and answers each sound request. Its session has the recorded id."""
    folder, messages = conversation()
    sent = [message for message in messages if message.sender == "client"]
    with scratch.folder() as state:
        stored = {"format": 1, "cwd": str(folder), "history": []}
        (state / f"{sent[-1].params['sessionId']}.json").write_text(json.dumps(stored))
        harmless = [one for one in sent if b"/write" not in one.raw]  # a mutant might name any folder
        lines = [line_of(one, random, 0.5) for _ in range(rounds) for one in (sent[-2], *harmless)]
        last = b'\n{"jsonrpc":"2.0","id":"last","method":"_last"}\n'
        argv = [*FAKE, "--state", state, "--pause", "0"]
        ran = subprocess.run(argv, input=b"".join(lines) + last, capture_output=True, cwd=state, timeout=60)
    assert b"Traceback" not in ran.stderr, ran.stderr[ran.stderr.find(b"Traceback") :][:2000].decode()
    assert (ran.returncode, b'"id":"last"' in ran.stdout) == (0, True), ran.stderr[-500:]
    return len(lines)


def a_script(random, folder):
    (path := folder / "turns.toml").write_bytes(damage(SCRIPT, random))
    try:
        return read_script(str(path))
    except UsageError as error:
        return str(error)


def test_a_faulty_agent():
    broken = set().union(*(an_agent(Random(seed)) for seed in range(100)))
    assert {"ACP-SCHEMA-001", "ACP-TRANSPORT-001", "ACP-JSONRPC-001", "ACP-PROMPT-004"} <= broken


def test_a_faulty_client():
    assert a_client(Random(0)) > 200


def test_a_faulty_script(tmp_path):
    refusals = [one for seed in range(200) if isinstance(one := a_script(Random(seed), tmp_path), str)]
    assert len(refusals) > 100
    assert all("turns.toml" in refusal for refusal in refusals)
