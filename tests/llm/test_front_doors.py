"""The commands, the fixture and the placeholder."""

import json
import re
import subprocess

import pytest

from tests.limits import WINDOWS
from tests.llm.exchanges import CALL, CHAT, made, saved
from tests.programs import interruptible, press_ctrl_c
from tiercel.core import http

ASK = """
import json, urllib.request

def ask(url, text):
    body = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return json.load(opener.open(url + "/v1/messages", body))["content"][0]["text"]
    except OSError:
        return None
"""


def test_check_names_what_is_wrong_and_takes_a_baseline(project):
    sound = made(CHAT, stream=True, tool_calls=[CALL])
    saved(project.root / "x/sound.json", sound)
    saved(project.root / "x/broken.json", made(CHAT, tool_calls=[CALL], stop="end"))
    outcome = project.tiercel("llm", "check", "x", "--json")
    assert outcome.code == 1
    assert 'calls "get_order"' in outcome.checks["x/broken.json"]["message"]
    assert outcome.checks["x/sound.json"]["answer"] == {
        "text": "",
        "tool_calls": [{"id": "call_1_1", "name": "get_order", "arguments": {"id": 42}}],
        "stop": "tool_calls",
    }
    assert project.tiercel("llm", "check", "x", "--update-baseline").code == 0
    assert project.tiercel("llm", "check", "x/sound.json").code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ('{"protocol": "openai-chat"}', 'lacks the key "request"'),
        ('{"format": 2}', "newer Tiercel"),
        ('{"format": "1"}', "the newest is the number 1"),
        ('{"protocol": "openai", "request": {}, "status": 200, "response_text": ""}', "not a protocol"),
        (
            json.dumps({"protocol": CHAT, "request": {}, "status": 200, "response_text": "[" * 99_999}),
            "nested",
        ),
    ],
    ids=["json", "key", "format", "format as text", "protocol", "depth"],
)
def test_an_unreadable_file_is_never_a_pass(project, text, message):
    project.write("bad.json", text)
    saved(project.root / "good.json", made(CHAT, text="a"))
    outcome = project.tiercel("llm", "check", "good.json", "bad.json")
    assert (outcome.code, message in outcome.text, "bad.json" in outcome.text) == (3, True, True), outcome


def test_nothing_to_check_is_never_a_pass(project):
    assert project.tiercel("llm", "check", ".").code == 3
    assert project.tiercel("llm", "check", "absent.json").code == 4
    assert project.tiercel("llm", "serve").code == 4


def test_a_plugin_adds_a_rule_and_a_protocol(project):
    project.write(
        "rules.py",
        """
        from tiercel.llm.plugins import CHAT, register, rule

        register(CHAT.but(name="acme", path="/acme/chat"))

        @rule("critical")
        def polite(reading):
            if "please" not in reading.answer.text:
                return f"{reading.answer.text} is rude."
        """,
    )
    file = saved(project.root / "a.json", made(CHAT, text="Go"))
    file.write_text(file.read_text().replace(CHAT, "acme"))
    outcome = project.tiercel("llm", "check", "a.json", "--plugin", "rules.py")
    assert (outcome.code, "rule:polite: Go is rude." in outcome.text) == (1, True), outcome
    project.write("rules.py", "\n1 / 0")
    assert "rules.py: line 2 raised Zero" in project.tiercel("llm", "check", ".", "--plugin", "rules.py").text


@pytest.mark.parametrize(("requests", "code"), [(2, 0), (3, 1)])
def test_serve_answers_until_stopped_and_fails_for_an_unmatched_request(project, requests, code):
    project.write("script.toml", '[[reply]]\ntext = "one"')
    saved(project.root / "recorded.json", made(CHAT, stream=True, text="two"))
    options = {"stdout": subprocess.PIPE, "text": True}
    with project.start(
        *interruptible("tiercel"), "llm", "serve", "script.toml", "recorded.json", **options
    ) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+$", server.stdout.readline())[0]
            with http.client(url) as client:
                answers = [client.post("/v1/messages", json={"messages": []}).json() for _ in range(requests)]
        finally:
            press_ctrl_c(project, server) if WINDOWS else server.terminate()
        printed = server.stdout.read()
    assert [answer["content"][0]["text"] for answer in answers[:2]] == ["one", "two"]
    assert (server.returncode, "no reply for POST /v1/messages" in printed) == (code, bool(code))


def test_the_fixture_is_fresh_and_an_unmatched_request_fails_that_test_once(project):
    project.write(
        "test_it.py",
        ASK
        + """
def test_scripts(mock_llm):
    mock_llm.reply("one").reply("left over")
    assert ask(mock_llm.url, "Hi") == "one"

def test_swallows_the_error(mock_llm):
    ask(mock_llm.url, "Unforeseen")

def test_fails_by_itself(mock_llm):
    assert ask(mock_llm.url, "Surprise") == "one"

def test_fresh(mock_llm):
    assert mock_llm.requests == []
""",
    )
    outcome = project.pytest()
    assert "2 failed, 2 passed in" in outcome.text, outcome
    assert 'It says "Unforeseen"' in outcome.text
    assert 'It says "Surprise"' in outcome.text
    assert len(list(project.root.glob(".tiercel/**/mock_llm.json"))) == 2


def test_a_service_shares_the_model_that_the_fixture_scripts(project):
    project.config(
        """
        [service.app]
        run = ["{python}", "-m", "http.server", "-b", "127.0.0.1", "-d", "{tmp}", "{port}"]
        env = { URL = "{mock_llm.url}" }
        [[mock_llm.reply]]
        text = "configured"
        """
    )
    project.write(
        "test_it.py",
        ASK
        + """
import psutil

def test_own_replies_come_first(services, mock_llm):
    url = psutil.Process(services["app"].pid).environ()["URL"]
    mock_llm.reply("own")
    assert [ask(url, "a"), ask(url, "b")] == ["own", "configured"]

def test_without_the_fixture(services):
    assert [ask(services.model.url, "a"), ask(services.model.url, "Stray")] == ["configured", None]
""",
    )
    outcome = project.pytest()
    assert "2 passed, 1 error" in outcome.text, outcome
    assert re.search('mock_llm:unmatched-1: .*"Stray"', outcome.text)
