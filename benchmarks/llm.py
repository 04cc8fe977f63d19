"""`tiercel llm serve` against mockllm, the `mock_llm` fixture against pytest-httpserver, and `llm check`.

Both run as commands, with one reply for every request, in a network namespace with loopback only. mockllm
runs under uvicorn with no lag, no reloader and no access log, and is asked for a model for which it need not
download a tokenizer. "Start" is from the launch to the first answer. The other rows are 200 requests on
one connection from a minimal client, which checks the text of each answer. Streams come a character at a
time from both, since that is all that mockllm does.

Each test of the fixtures scripts one answer, asks for it and checks it; the time is that of the whole pytest
command, with no other plugin loaded. `llm check` has no peer: it is timed on streams of about 45 events.
"""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks.parity import TIERCEL, write_pairs
from devtools.isolation import is_isolated, isolated
from devtools.peers import PEERS, ROOT, python_env
from devtools.timing import growth_row, side_by_side, speed_row
from tiercel.core.waiting import Deadline
from tiercel.hosts.ports import free_port

TEXT = "The parcel left the depot this morning, and should arrive before noon."
REQUESTS = 200


def ask(connection, path="/v1/chat/completions", *, turns=1, stream=False):
    messages = [{"role": "user", "content": "Where is my parcel? " * 10}] * turns
    body = json.dumps({"model": "mock-llm", "max_tokens": 99, "messages": messages, "stream": stream})
    connection.request("POST", path, body.encode(), {"content-type": "application/json"})
    answer = connection.getresponse().read().decode()
    assert answer.count('"content"') >= len(TEXT) if stream else TEXT in answer, answer


@contextmanager
def serving(argv, env):
    port = free_port()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*argv, "--port", str(port)], env=os.environ | env, **quiet) as process:
        try:
            for _ in Deadline(60).attempts(longest_pause=0.002):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
            connection = http.client.HTTPConnection("127.0.0.1", port)
            ask(connection)
            yield connection
        finally:
            process.kill()


def start(argv, env):
    with serving(argv, env):
        pass


def many(connection, **request):
    connection.close()  # uvicorn drops one that has been idle
    for _ in range(REQUESTS):
        ask(connection, **request)


def measure(peer, home):
    (home / "script.toml").write_text(f'[[reply]]\ntext = "{TEXT}"\nrepeat = true\nchunk_size = 1')
    (home / "responses.yml").write_text(json.dumps({"responses": {}, "defaults": {"unknown_response": TEXT}}))
    commands = {
        "ours": ([TIERCEL, "llm", "serve", home / "script.toml"], {}),
        "peer": (
            [peer / "uvicorn", "mockllm.server:app", "--host", "127.0.0.1", "--no-access-log"],
            {"MOCKLLM_RESPONSES_FILE": str(home / "responses.yml")},
        ),
    }
    seconds = side_by_side({name: partial(start, *command) for name, command in commands.items()}, rounds=5)
    speed_row("Mock LLM server: start to first answer", seconds["ours"], "mockllm", seconds["peer"], 2)
    with serving(*commands["ours"]) as ours, serving(*commands["peer"]) as theirs:
        for case, request in {
            "one answer, OpenAI Chat": {},
            "one answer, Anthropic Messages": {"path": "/v1/messages"},
            "one answer to 100 messages": {"turns": 100},
            "one stream of 70 pieces": {"stream": True},
        }.items():
            contenders = {"ours": partial(many, ours, **request), "peer": partial(many, theirs, **request)}
            seconds = side_by_side(contenders, rounds=5)
            speed_row(
                f"Mock LLM server: {case}",
                seconds["ours"] / REQUESTS,
                "mockllm",
                seconds["peer"] / REQUESTS,
                2,
            )


TESTS = """
import http.client, json, pytest

def ask(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/v1/chat/completions", b'{"messages": []}')
    return json.load(connection.getresponse())["choices"][0]["message"]["content"]

@pytest.mark.parametrize("text", [f"Answer {number}." for number in range(COUNT)])
"""
OUR_TEST = """def test(mock_llm, text):
    assert ask(mock_llm.reply(text).port) == text
"""
PEER_TEST = """def test(httpserver, text):
    answer = {"choices": [{"message": {"content": text}}]}
    httpserver.expect_oneshot_request("/v1/chat/completions").respond_with_json(answer)
    assert ask(httpserver.port) == text
    httpserver.check()
"""


def run_tests(python, plugin, test, count, home):
    file = home / f"test_{plugin.partition('.')[0]}_{count}.py"
    if not file.exists():
        file.write_text(TESTS.replace("COUNT", str(count)) + test)
    argv = [python, "-m", "pytest", "-q", "-p", plugin, file.name]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_HTTPSERVER_HOST": "127.0.0.1"}
    ran = subprocess.run(argv, cwd=home, env=env, capture_output=True, text=True)
    assert f"\n{count} passed" in ran.stdout, ran.stdout + ran.stderr


def measure_fixture(peer, home):
    for count in (50, 500):
        contenders = {
            "ours": partial(run_tests, sys.executable, "tiercel", OUR_TEST, count, home),
            "peer": partial(run_tests, peer / "python", "pytest_httpserver", PEER_TEST, count, home),
        }
        seconds = side_by_side(contenders, rounds=2)
        speed_row(f"`mock_llm`: {count} tests", seconds["ours"], "pytest-httpserver", seconds["peer"], 2)


def check(folder, files):
    ran = subprocess.run([TIERCEL, "llm", "check", folder, "--json"], cwd=folder, capture_output=True)
    assert json.loads(ran.stdout)["layers"][0]["counts"]["passed"] == files, ran.stderr


def measure_check(home):
    contenders = {}
    for files in (200, 2000):
        write_pairs(home / str(files), files // 2, stream=True)
        contenders[files] = partial(check, home / str(files), files)
    growth_row("`llm check`: 200 streams", *side_by_side(contenders, rounds=2).values())


def main():
    peer = python_env("mockllm", "mockllm==0.0.8")
    fixture_peer = python_env("httpserver", "pytest-httpserver==1.2.1", f"pytest=={version('pytest')}")
    if is_isolated():
        measure(peer, Path.home())
        measure_fixture(fixture_peer, Path.home())
        return measure_check(Path.home())
    with tempfile.TemporaryDirectory() as home:
        argv = isolated(
            [sys.executable, "-m", "benchmarks.llm"], home=Path(home), env={"TIERCEL_PEERS": str(PEERS)}
        )
        return subprocess.run(argv, cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
