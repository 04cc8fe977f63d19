"""The client and the fake, against each other."""

import json
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest

from tests.limits import WINDOWS, WINE
from tiercel.acp.client import AgentClient
from tiercel.acp.connection import AgentError, NoAnswer
from tiercel.acp.launch import FAKE, Launch
from tiercel.commands.main import build_parser
from tiercel.core.errors import Unproven
from tiercel.process import scratch
from tiercel.process.environment import minimal


@pytest.fixture
def start():
    clients = []
    with scratch.folder() as folder:

        def start(*flags):
            env = minimal(folder)
            clients.append(
                AgentClient(Launch((*FAKE, "--pause", "0", *map(str, flags)), folder, env), folder)
            )
            return clients[-1]

        yield start
        for client in clients:
            client.kill()


def test_a_conversation_outlasts_the_process(start):
    client = start("--strict")
    session = client.new_session()
    assert [update["content"]["text"] for update in session.start("你好")] == [
        "Fake ",
        "response ",
        "to: ",
        "你好",
    ]
    options = session.request("session/set_config_option", configId="model", value="fake-large")
    assert options["configOptions"][0]["currentValue"] == "fake-large"
    assert client.restart().code == 0
    loaded = client.load_session(session.id)
    assert [update["content"]["text"] for update in loaded.history] == ["你好", "Fake response to: 你好"]
    assert loaded.prompt("/flood 3000").text == "word " * 3000
    assert not client.findings.all()


def test_permissions(start):
    client = start("--strict", "--fault", "reuse-id")
    session, file = client.new_session(), client.folder / "a.txt"
    assert session.prompt("/write a.txt one").tool_calls[0].status == "failed"
    turn = session.start("/write a.txt two", permissions="hold")
    assert turn.wait_for_permission().tool_call["kind"] == "edit"
    assert turn.cancel().wait().stop_reason == "cancelled"
    assert not file.exists()
    turn = session.prompt("/write a.txt three", permissions=lambda permission: permission.select("allow"))
    assert (file.read_text(), turn.tool_calls[0].status) == ("three", "completed")
    assert turn.tool_calls[0].locations == [{"path": str(file), "line": 1}]
    assert turn.permissions[0].request.body["id"] == 0
    assert client.close().code == 0


def test_a_wait_says_what_it_last_saw(start):
    session = start().new_session()
    with pytest.raises(AgentError, match="told to fail") as error:
        session.prompt("/error")
    assert error.value.code == -32603
    turn = session.start("/stall")
    assert turn.wait_for_update("agent_message_chunk")["content"]["text"] == "Working"
    with pytest.raises(NoAnswer, match=r'(?s)did not answer session/prompt within 0.1 s.*"Working"'):
        turn.wait("100ms")


def test_an_endless_flood_is_cut_off(start, monkeypatch):
    monkeypatch.setattr("tiercel.acp.connection.MOST_LINES", 2000)
    with pytest.raises(NoAnswer, match="exceeded the limit of 2,000 lines"):
        start().prompt("/flood 9999999")


def test_files_and_terminals_stay_in_the_folder(start, tmp_path):
    client = start()
    client.initialize(files=True, terminal=True)
    client.permissions = "allow"
    (tmp_path / "private.txt").write_text("private")
    through_a_link = () if WINE else ("/read link/private.txt", "/write link/b x")  # Wine has no links
    if through_a_link:
        (client.folder / "link").symlink_to(tmp_path)
    session = client.new_session()
    assert session.prompt("/write deep/a.txt text").text == "Wrote deep/a.txt."
    assert session.prompt("/read deep/a.txt").text == "text"
    for prompt in (f"/read {tmp_path}/private.txt", "/write ../b x", *through_a_link):
        assert "outside the session's folder" in session.prompt(prompt).text
    assert (
        Path(session.prompt(f"/run {'cd' if WINDOWS else 'pwd'} && echo made > c").text.strip())
        == client.folder
    )
    assert (client.folder / "c").exists()
    client.close()
    assert not client.violations


def test_a_script(start, tmp_path):
    (tmp_path / "turns.toml").write_text("""
        [[turn]]
        when = "weather"
        steps = [{ think = "Hm" }, { tool = "Look", text = "sun", ask = false }, { say = "Sun", times = 2 }]
        [[turn]]
        when = "raw"
        steps = [{ update = { sessionUpdate = "tool_call", toolCallId = "a", rawInput = 1, rawOutput = 2 } }]
        [[turn]]
        steps = [{ plan = [{ content = "Decline" }] }, { stop = "refusal" }]
    """)
    session = start("--script", tmp_path / "turns.toml").new_session()
    turn = session.prompt("The weather?")
    assert (turn.text, turn.tool_calls[0].title, turn.permissions) == ("SunSun", "Look", [])
    assert [(call.raw_input, call.raw_output) for call in session.prompt("raw").tool_calls] == [(1, 2)]
    turn = session.prompt("Else")
    assert (turn.stop_reason, turn.updates[0]["entries"][0]["content"]) == ("refusal", "Decline")


def test_the_fake_reports_what_the_client_did_wrong(start, tmp_path):
    client = start("--report", tmp_path / "faults.jsonl", "--strict", "--minimal")

    def refused(method, **params):
        with pytest.raises(AgentError):
            client.request(method, params)

    refused("session/new", cwd="/", mcpServers=[])
    session = client.new_session()
    client.connection.send(b"log line")
    client.connection.send({"id": 99, "result": {}})
    refused("session/new", cwd="here", mcpServers=[])
    refused("session/new", cwd="/")
    refused("session/list")
    refused("session/prompt", sessionId="nope", prompt=[])
    client.request("session/new", {"cwd": "/", "mcpServers": [], "mine": 1})
    turn = session.start("/tool", permissions="hold")
    permission = turn.wait_for_permission()
    client.notify("session/cancel", {"sessionId": session.id})
    permission.allow()
    assert client.close().code == 1
    kinds = [json.loads(line)["fault"] for line in (tmp_path / "faults.jsonl").read_text().splitlines()]
    expected = (
        "order not-json stray-reply relative-path schema unadvertised unknown-session extra-key permission"
    )
    assert kinds == expected.split()
    assert "client fault: relative-path" in client.stderr


@pytest.mark.parametrize(("given", "seconds"), [("50", 0.05), ("50ms", 0.05), ("2s", 2), ("0", 0)])
def test_a_pause_is_a_duration_whose_bare_number_is_milliseconds(given, seconds):
    assert build_parser(["acp"]).parse_args(["acp", "fake", "--pause", given]).pause == seconds


@pytest.mark.parametrize(
    ("flags", "prompt", "said"),
    [(["--model-url", "http://127.0.0.1:port"], "Hi", "nonnumeric port"), ([], "/flood 999999999", "64 MiB")],
)
def test_a_turn_that_the_fake_cannot_play_still_ends(start, flags, prompt, said):
    with pytest.raises(AgentError, match=said):
        start(*flags).prompt(prompt)


def test_a_fault_of_our_own_is_not_blamed_on_the_agent(start, monkeypatch):
    monkeypatch.setattr("tiercel.acp.monitor.Monitor.received", lambda *_: 1 / 0)
    with pytest.raises(Unproven, match="Tiercel could not continue reading"):
        start().initialize()


def test_a_resumed_session_replays_nothing(start):
    client = start("--strict")
    session = client.prompt("Hi").session
    client.restart()
    resumed = client.resume_session(session.id)
    assert (resumed.history, resumed.prompt("Again").text) == ([], "Fake response to: Again")
    assert (len(resumed.updates), client.home, client.can("loadSession")) == (4, client.folder, True)


def test_one_write_puts_the_last_update_and_the_reply_into_one_read(start):
    turn = start("--fault", "one-write", "--pause", "20").prompt("a")
    assert turn.messages[-1].at == turn.call.reply.at


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[turn]]\nsteps = [{ sya = 'a' }]", 'Did you mean "say"?'),
        ("[[turn]]\nsteps = [{ say = 'a', stall = true }]", "exactly one of"),
        ("[[turn]]\nsteps = [{ wait = 'long' }]", "not a duration"),
        ("[[turn]]\nsteps = [{ update = { at = 2027-01-01 } }]", "Put it in quotes"),
        ("format = 2", "format"),
        ("", 'lacks the key "turn"'),
    ],
)
def test_a_bad_script(project, text, said):
    project.write("turns.toml", text)
    outcome = project.tiercel("acp", "fake", "--script", "turns.toml")
    assert (outcome.code, outcome.stdout) == (4, "")
    assert "turns.toml" in outcome.stderr
    assert said in outcome.stderr


def test_the_fake_answers_before_it_imports_anything_heavy(project):
    hello = '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":1}}\n'
    fake = project.start(
        "tiercel", "acp", "fake", env={"PYTHONPROFILEIMPORTTIME": "1"}, stdin=PIPE, stdout=PIPE, stderr=STDOUT
    )
    before, answer, _ = fake.communicate(hello.encode(), 60)[0].decode().partition("protocolVersion")
    assert answer
    assert not [name for name in ("msgspec", "tiercel.acp.schema", "psutil", "subprocess") if name in before]
