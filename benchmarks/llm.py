"""`tiercel llm serve` against mockllm.

Both run as commands, with one reply for every request, in a network namespace with loopback only. mockllm
runs under uvicorn with no lag, no reloader and no access log, and is asked for a model for which it need not
download a tokenizer. "Start" is from the launch to the first answer. The other rows are 200 requests on
one connection from a minimal client, which checks the text of each answer. Streams come a character at a
time from both, since that is all that mockllm does.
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
from pathlib import Path

from devtools.isolation import is_isolated, isolated
from devtools.peers import PEERS, ROOT, python_env
from devtools.timing import side_by_side, speed_row
from tiercel.core.ports import free_port
from tiercel.core.waiting import Deadline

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
        "ours": ([Path(sys.executable).with_name("tiercel"), "llm", "serve", home / "script.toml"], {}),
        "peer": (
            [peer / "uvicorn", "mockllm.server:app", "--host", "127.0.0.1", "--no-access-log"],
            {"MOCKLLM_RESPONSES_FILE": str(home / "responses.yml")},
        ),
    }
    seconds = side_by_side({name: partial(start, *command) for name, command in commands.items()}, rounds=5)
    speed_row("Scripted model: start to first answer", seconds["ours"], "mockllm", seconds["peer"], 2)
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
                f"Scripted model: {case}",
                seconds["ours"] / REQUESTS,
                "mockllm",
                seconds["peer"] / REQUESTS,
                2,
            )


def main():
    peer = python_env("mockllm", "mockllm==0.0.8")
    if is_isolated():
        return measure(peer, Path.home())
    with tempfile.TemporaryDirectory() as home:
        argv = isolated(
            [sys.executable, "-m", "benchmarks.llm"], home=Path(home), env={"TIERCEL_PEERS": str(PEERS)}
        )
        return subprocess.run(argv, cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
