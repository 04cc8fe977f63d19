"""A gate's secret and a service's, said by the model and quoted by a gateway, reach no file and no screen."""

import json

import pytest

from tests.llm.exchanges import CALL, NAMES, faults, made, saved
from tiercel.core.secrets import fresh
from tiercel.llm.exchange import Exchange
from tiercel.llm.masking import masked
from tiercel.llm.reading import read

SECRET = 'Qz"ja\\ckdaw-é密-sphinxVw'
ENV = {"LOGIN": SECRET}
GATEWAY = """
import json, os, sys, urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

port, provider, key = sys.argv[1:]
said = f"{os.environ['LOGIN']} {json.dumps(os.environ['LOGIN'])} {key}"
sys.stdout.reconfigure(encoding="utf-8")
print(said, flush=True)
open(os.environ["OUTSIDE"] + "/keys", "a").write(key + "\\n")

class Gateway(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        urllib.request.urlopen(provider + self.path, json.dumps(request | {"user": said}).encode()).read()
        chunks = [{"delta": {"content": letter}} for letter in said] + [{"finish_reason": "stop"}]
        self.send_response(200 if request.get("stream") else 500)
        self.end_headers()
        stream = "".join(f"data: {json.dumps({'choices': [one]})}\\n\\n" for one in chunks)
        self.wfile.write((stream if request.get("stream") else json.dumps({"error": said})).encode())

HTTPServer(("127.0.0.1", int(port)), Gateway).serve_forever()
"""
TEST = """
import os, httpx2, pytest

@pytest.mark.parametrize("path", ["chat/completions", "messages", "responses"])
def test_it(mock_llm, path):
    login = os.environ["LOGIN"]
    call = {"name": "f", "arguments": {"a": login}}
    mock_llm.reply(login, reasoning=login, tool_calls=[call], chunk_size=2)
    body = {"messages": [{"role": "user", "content": "." * 50 + login}], "input": login, "stream": True}
    for _ in range(2):
        httpx2.post(f"{mock_llm.url}/v1/{path}", json=body, trust_env=False)
    mock_llm.wait_for_stall(timeout=0.01)
"""
CASES = "--case openai-chat/text --case openai-chat/text-stream"


def assembled(path):
    """What a reader gets who puts the streams of a file together."""
    data = json.loads(path.read_text()) if path.suffix == ".json" else None
    for one in data if type(data) is list else [data]:
        if type(one) is dict and "response_text" in one:
            for name in NAMES:
                yield repr(read(Exchange(name, {}, 200, one["response_text"])).body)


def test_no_driver_lets_them_out(project):
    project.write("gateway.py", GATEWAY)
    project.write("test_it.py", TEST)
    project.config(
        f"""
        [gate.live]
        secrets = ["LOGIN"]
        [service.g]
        run = "{{python}} gateway.py {{port}} {{mock_llm.url}} {{secret}}"
        [parity]
        old = "g"
        new = "g"
        model = "m"
        [layer.parity]
        run = "tiercel parity run --json {CASES}"
        results = "tiercel"
        [layer.tests]
        pytest = "test_it.py"
        """
    )
    for folder, text in (("a", SECRET), ("b", "." * 150 + SECRET)):
        calls = [CALL | {"arguments": json.dumps({"a": text})[:-1]}]
        saved(project.outside / folder / "x.json", made(NAMES[0], stream=True, text=text, tool_calls=calls))
    outcomes = [project.pytest("-q", env=ENV)]
    for command, code in (
        (f"parity run {CASES} --junit junit.xml", 1),
        (f"parity run {CASES} --json", 1),
        (f"parity record snapshots {CASES}", 0),
        (f"parity compare {project.outside}/a {project.outside}/b --json", 1),
        (f"llm check {project.outside} --json", 1),
        ("run", 1),
        ("report", 0),
    ):
        outcomes.append(project.tiercel(*command.split(), env=ENV))
        assert outcomes[-1].code == code, outcomes[-1]
    assert "3 failed" in outcomes[0].text
    files = [path for path in project.root.rglob("*") if path.is_file()]
    assert {"mock_llm.json", "new.json", "text-stream.json"} <= {path.name for path in files}
    texts = {
        str(path): path.read_bytes().decode(errors="replace") + "".join(assembled(path)) for path in files
    }
    texts |= {f"output {number}": outcome.text for number, outcome in enumerate(outcomes)}
    traces = ["ckdaw", "sphinx", 'Qz\\"ja', *(project.outside / "keys").read_text().split()]
    assert [(where, trace) for where, text in texts.items() for trace in traces if trace in text] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_masked_stream_is_as_sound_as_before(name):

    secret = fresh()
    calls = [CALL | {"arguments": {"a": secret}}, CALL]
    hidden = masked(made(name, stream=True, text=f"a {secret} b", tool_calls=calls, chunk_size=3))
    answer = read(hidden).answer
    assert (answer.text, faults(hidden)) == ("a *** b", [])
    assert [call.arguments for call in answer.tool_calls] == [{"a": "***"}, {"id": 42}]
